import { expiredFiles } from '../catalog/deletion-queues.js';
import { claimExpiries, finishPurge, tablesToPurge } from '../catalog/expiries.js';
import type { Action } from './action.js';
import { DeletionReport } from './shared/deletion-report.js';
import { deleteQueuedFiles } from './shared/executor.js';

export const deleteExpiredFiles: Action = async (job) => {
  const report = new DeletionReport(job);
  for (const tableId of await tablesToPurge(job.attempt)) {
    await report.forTable(tableId, async (table) => {
      if (!job.isDryRun) await claimExpiries(job.attempt, tableId);
      await deleteQueuedFiles(job, table, expiredFiles(job.attempt, tableId));
      if (!job.isDryRun) await finishPurge(job.attempt, tableId);
    });
  }
  return report.result();
};
