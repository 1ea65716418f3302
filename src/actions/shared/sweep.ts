import { BATCH_FILES } from '../../catalog/deletion-queues.js';
import { sweepFiles, type SweepKind } from '../../catalog/sweeps.js';
import { inBatches } from '../../concurrency.js';
import type { Job } from '../action.js';
import type { OpenTable } from './open-table.js';

export interface SweepScope {
  /** Below the table's directory: empty, or ending in `/`. */
  prefix?: string;
  /** Only files last changed before this. Safety never rests on it: writers declare their files. */
  olderThanMs?: number | undefined;
  limit?: number | undefined;
}

/** Streams a listing to the catalog, which queues the files that nothing references. Returns how many. */
export async function queueStrays(
  job: Job,
  table: OpenTable,
  kind: SweepKind,
  scope: SweepScope,
): Promise<number> {
  const { prefix = '', olderThanMs = Infinity, limit } = scope;
  let queued = 0;
  for await (const batch of inBatches(table.storage.files.list(table.directory + prefix), BATCH_FILES)) {
    if (queued === limit) break;
    const files = batch
      .filter((file) => file.modifiedAt.getTime() <= olderThanMs)
      .map(({ key, sizeBytes }) => ({ path: key.slice(table.directory.length), sizeBytes }));
    queued += await sweepFiles(job.attempt, table.id, kind, files, limit && limit - queued);
  }
  return queued;
}
