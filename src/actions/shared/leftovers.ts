import { Interruption } from '../../catalog/attempt.js';
import { removals } from '../../catalog/deletion-queues.js';
import { abandonWrites, deadIntents, dropIntent, type WriteIntent } from '../../catalog/intents.js';
import { isRunning } from '../../catalog/sweeps.js';
import type { Job } from '../action.js';
import { execute, placeOf } from './executor.js';
import { openTable, type OpenTable } from './open-table.js';
import { queueStrays, type SweepScope } from './sweep.js';

/** Deletes what this job wrote and can no longer commit. */
export async function discardOwnLeftovers(job: Job, only?: WriteIntent): Promise<void> {
  for (const intent of await abandonWrites(job.attempt, only)) {
    await discard(job, await openTable(job, intent.tableId), intent, {});
  }
}

/**
 * A stalled worker can upload after its directory was cleared away and forgotten. Nothing else would
 * know of those files, and their rows would outlive an expiry. No attempt can commit them.
 */
export async function discardIfLost(job: Job, table: OpenTable, keys: string[]): Promise<void> {
  if (await isRunning(job.attempt, job.attempt)) return;
  const unrecorded = (): Promise<void> => Promise.resolve();
  await execute(job, placeOf(table), {
    batches: [keys.map((key, id) => ({ id, key, refusal: null }))],
    settle: unrecorded,
    log: unrecorded,
  });
  throw new Interruption('the job was taken over while it stored files');
}

/** Deletes what dead jobs wrote to a table. It was never committed, so it skips the fail-safe. */
export async function discardDeadLeftovers(
  job: Job,
  table: OpenTable,
  scope: SweepScope = {},
): Promise<void> {
  let { limit } = scope;
  for (const intent of await deadIntents(job.attempt, table.id)) {
    if (!intent.directory.startsWith(scope.prefix ?? '')) continue;
    const discarded = await discard(job, table, intent, { ...scope, limit });
    if (limit !== undefined) limit -= discarded;
  }
}

async function discard(job: Job, table: OpenTable, intent: WriteIntent, scope: SweepScope): Promise<number> {
  const queued = await queueStrays(job, table, 'leftover', { ...scope, prefix: intent.directory });
  if (job.isDryRun) return queued;
  await execute(job, placeOf(table), removals(job.attempt, table.id, 'leftovers'));
  if (await isEmpty(table, intent)) await dropIntent(job.attempt, intent);
  return queued;
}

async function isEmpty({ storage, directory }: OpenTable, intent: WriteIntent): Promise<boolean> {
  const listing = storage.files.list(directory + intent.directory)[Symbol.asyncIterator]();
  const { done = false } = await listing.next();
  await listing.return?.();
  return done;
}
