import { retentionCutoffMs } from '../catalog/history.js';
import { tablesWithLeftovers } from '../catalog/sweeps.js';
import type { Action } from './action.js';
import { DeletionReport } from './shared/deletion-report.js';
import { discardDeadLeftovers } from './shared/leftovers.js';
import { deleteTemporaryFiles } from './shared/temporary-files.js';

export const vacuumTemporaryFiles: Action = async (job) => {
  const report = new DeletionReport(job);
  // The catalog knows which jobs are dead, so by default no age is asked of their files.
  const olderThanMs = job.arguments.retain_hours ? await retentionCutoffMs(job.attempt, null) : undefined;
  await deleteTemporaryFiles(job, report, olderThanMs);
  for (const tableId of await tablesWithLeftovers(job.attempt)) {
    await report.forTable(tableId, async (table) => {
      await discardDeadLeftovers(job, table, { olderThanMs, limit: await report.filesLeft() });
    });
  }
  return report.result();
};
