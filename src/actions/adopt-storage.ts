import pMap from 'p-map';
import { commitAdoption, logNewerFiles, logStrandedFiles, tablesOnStorage } from '../catalog/adoption.js';
import { BATCH_FILES } from '../catalog/deletion-queues.js';
import { logFiles } from '../catalog/jobs.js';
import { listedFiles } from '../catalog/sweeps.js';
import { describeTable } from '../catalog/tables.js';
import { inBatches } from '../concurrency.js';
import type { Storage } from '../storage/storage.js';
import type { Action, Job } from './action.js';
import { openUnchecked, requireMarker } from './shared/guarded-storage.js';

const LOOK_UPS_IN_FLIGHT = 16;

/** Reports how a storage differs from the catalog, and changes no file. */
export const adoptStorage: Action<{ storageId: number }> = async (job) => {
  const { attempt, plan } = job;
  const storage = await openUnchecked(job, plan.storageId);
  const marker = await requireMarker(storage);
  for (const tableId of await tablesOnStorage(attempt, plan.storageId))
    await logMissingFiles(job, storage.files, tableId);
  for await (const files of inBatches(storage.files.list('tables/'), BATCH_FILES)) {
    await logNewerFiles(attempt, plan.storageId, marker.generation, files);
  }
  for await (const files of inBatches(storage.files.list('.failsafe/'), BATCH_FILES)) {
    await logStrandedFiles(attempt, plan.storageId, files);
  }
  return commitAdoption(attempt, plan.storageId, marker.generation);
};

async function logMissingFiles({ attempt }: Job, storage: Storage, tableId: number): Promise<void> {
  const table = await describeTable(attempt, tableId);
  if (!table) return;
  for await (const files of listedFiles(attempt, tableId)) {
    const found = await pMap(files, (file) => storage.stat(table.directory + file.path), {
      concurrency: LOOK_UPS_IN_FLIGHT,
    });
    await logFiles(attempt, {
      tableName: table.name,
      baseUri: storage.uri + table.directory,
      outcome: 'missing',
      detail:
        'The catalog lists it, but it is not in its place. A later vacuum may have left it under .failsafe/.',
      files: files.filter((_, index) => !found[index]),
    });
  }
}
