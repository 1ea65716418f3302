import type { Attempt } from './attempt.js';

export function tablesToPurge(attempt: Attempt): Promise<number[]> {
  return attempt.step.values('tables_to_purge');
}

/** From here on `undo` is refused. */
export function claimExpiries(attempt: Attempt, tableId: number): Promise<void> {
  return attempt.step.value('claim_expiries', tableId);
}

/** Recounts the table's statistics and renumbers its columns. */
export function finishPurge(attempt: Attempt, tableId: number): Promise<void> {
  return attempt.record.value('finish_purge', tableId);
}
