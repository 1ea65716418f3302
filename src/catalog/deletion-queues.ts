import type { Attempt } from './attempt.js';
import type { Outcome } from './jobs.js';

/** A file that nothing can reach any more, unless `refusal` says otherwise. */
export interface QueuedFile {
  id: number;
  /** Below the table's directory. */
  path: string;
  refusal: string | null;
}

/** One table's files on their way out. */
export interface DeletionQueue {
  next(afterId: number, limit: number): Promise<QueuedFile[]>;
  /** Removes the rows of files that are gone from storage. */
  settle(ids: number[]): Promise<void>;
  /** Lists files in the job's record, and leaves them queued. */
  log(ids: number[], outcome: Outcome, detail: string | null): Promise<void>;
}

/** The rows of `pga_files_scheduled_for_deletion` that the job covers. */
export function expiredFiles(attempt: Attempt, tableId: number): DeletionQueue {
  return {
    next: (afterId, limit) => attempt.step.rows('next_expired_files', tableId, afterId, limit),
    settle: (ids) => attempt.record.value('settle_expired_files', tableId, ids),
    log: (ids, outcome, detail) => attempt.record.value('log_expired_files', tableId, ids, outcome, detail),
  };
}

/** What jobs wrote and never committed. A job that was told to stop still clears these away. */
export function leftovers(attempt: Attempt, tableId: number): DeletionQueue {
  return {
    next: (afterId, limit) => attempt.record.rows('next_removals', tableId, afterId, limit),
    settle: (ids) => attempt.record.value('settle_removals', tableId, ids),
    log: (ids, outcome, detail) => attempt.record.value('log_removals', tableId, ids, outcome, detail),
  };
}
