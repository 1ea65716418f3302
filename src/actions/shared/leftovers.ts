import { leftovers } from '../../catalog/deletion-queues.js';
import { abandonWrites, dropIntent, queueLeftovers } from '../../catalog/intents.js';
import { inBatches } from '../../concurrency.js';
import type { Job } from '../action.js';
import { deleteQueuedFiles } from './executor.js';
import { openTable } from './open-table.js';

/** Deletes what this job, or with a table any dead job, wrote and can no longer commit. */
export async function discardLeftovers(job: Job, tableId?: number): Promise<void> {
  for (const intent of await abandonWrites(job.attempt, tableId)) {
    const table = await openTable(job, intent.tableId);
    for await (const files of inBatches(table.storage.files.list(table.directory + intent.directory), 1000)) {
      const found = files.map(({ key, sizeBytes }) => ({
        path: key.slice(table.directory.length),
        sizeBytes,
      }));
      await queueLeftovers(job.attempt, intent, found);
    }
    await deleteQueuedFiles(job, table, leftovers(job.attempt, table.id));
    await dropIntent(job.attempt, intent);
  }
}
