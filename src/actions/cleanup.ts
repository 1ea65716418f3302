import { tablesToClean } from '../catalog/sweeps.js';
import type { Action } from './action.js';
import { DeletionReport } from './shared/deletion-report.js';
import { drainRemovals } from './shared/executor.js';
import { discardDeadLeftovers } from './shared/leftovers.js';
import { leasedInTurn } from './shared/open-table.js';
import { deleteTemporaryFiles } from './shared/temporary-files.js';

export const cleanup: Action = async (job) => {
  const report = new DeletionReport(job);
  await deleteTemporaryFiles(job, report);
  for await (const tableId of leasedInTurn(job, await tablesToClean(job.attempt))) {
    await report.forTable(tableId, async (table) => {
      await drainRemovals(job, table);
      await discardDeadLeftovers(job, table);
    });
  }
  return report.result();
};
