import type { DeletionQueue, QueuedFile } from '../../catalog/deletion-queues.js';
import { forEachConcurrently } from '../../concurrency.js';
import { isCanonicalKey } from '../../storage/keys.js';
import type { Job } from '../action.js';
import { requireMarker } from './guarded-storage.js';
import type { OpenTable } from './open-table.js';

/** One S3 request. */
const BATCH_FILES = 1000;
/** While storage deletes one batch, the catalog settles the one before and checks the next. */
const BATCHES_IN_FLIGHT = 4;

/** The one way in which a table's files leave storage. A file that cannot go stays queued, with its reason. */
export async function deleteQueuedFiles(job: Job, table: OpenTable, queue: DeletionQueue): Promise<void> {
  await forEachConcurrently(batchesOf(queue), BATCHES_IN_FLIGHT, async (batch) => {
    const reasons = new Map(batch.flatMap(refusalOf));
    const allowed = batch.filter((file) => !reasons.has(file.id));
    if (job.isDryRun) {
      await queue.log(
        allowed.map((file) => file.id),
        'would delete',
        null,
      );
    } else {
      await job.reach('claimed');
      // Objects go before rows: a crash then leaves a row to retry, not a file that nothing remembers.
      for (const [id, reason] of await deleteFromStorage(table, allowed)) reasons.set(id, reason);
      await job.reach('deleted');
      await queue.settle(allowed.map((file) => file.id).filter((id) => !reasons.has(id)));
    }
    await logFailures(queue, reasons);
  });
}

async function* batchesOf(queue: DeletionQueue): AsyncGenerator<QueuedFile[]> {
  for (let afterId = 0; ;) {
    const batch = await queue.next(afterId, BATCH_FILES);
    if (batch.length > 0) yield batch;
    if (batch.length < BATCH_FILES) return;
    afterId = Math.max(...batch.map((file) => file.id));
  }
}

function refusalOf({ id, path, refusal }: QueuedFile): [number, string][] {
  // An edited catalog row must not reach another table, let alone leave the storage.
  const reason = isCanonicalKey(path) ? refusal : "its path is not inside the table's directory";
  return reason === null ? [] : [[id, `Not deleted: ${reason}.`]];
}

/** Returns why each file that is still there could not be deleted, by id. */
async function deleteFromStorage(
  { storage, directory }: OpenTable,
  files: QueuedFile[],
): Promise<[number, string][]> {
  const keys = files.map((file) => directory + file.path);
  const failures = new Map((await storage.files.deleteMany(keys)).map(({ key, reason }) => [key, reason]));
  // A missing file counts as deleted, which is true only if the storage was there all along.
  await requireMarker(storage);
  await storage.files.pruneDirectories(keys, directory);
  return files.flatMap(({ id, path }) => {
    const reason = failures.get(directory + path);
    return reason === undefined ? [] : [[id, reason]];
  });
}

async function logFailures(queue: DeletionQueue, reasons: Map<number, string>): Promise<void> {
  const idsByReason = new Map<string, number[]>();
  for (const [id, reason] of reasons) idsByReason.set(reason, [...(idsByReason.get(reason) ?? []), id]);
  for (const [reason, ids] of idsByReason) await queue.log(ids, 'failed', reason);
}
