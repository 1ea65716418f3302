import { claimFailSafe, tablesToEmpty } from '../catalog/history.js';
import type { Action } from './action.js';
import { DeletionReport } from './shared/deletion-report.js';
import { drainRemovals } from './shared/executor.js';
import { leasedInTurn } from './shared/open-table.js';

export const emptyFailSafe: Action = async (job) => {
  const report = new DeletionReport(job);
  for await (const tableId of leasedInTurn(job, await tablesToEmpty(job.attempt))) {
    await report.forTable(tableId, async (table) => {
      // A file that is half way there arrives first, so that it has one place to be deleted from.
      await drainRemovals(job, table);
      await claimFailSafe(job.attempt, tableId);
      if (!job.isDryRun) await drainRemovals(job, table);
    });
  }
  return report.result();
};
