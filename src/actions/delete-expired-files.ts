import { expiredFiles } from '../catalog/deletion-queues.js';
import { claimExpiries, dropUnusedDeleteFiles, finishPurge, tablesToPurge } from '../catalog/expiries.js';
import { releaseIcebergFiles } from '../catalog/publications.js';
import type { Action } from './action.js';
import { publishTable } from './publish/publish-table.js';
import { purgeMixedFiles } from './rewrite/purge-mixed-files.js';
import { DeletionReport } from './shared/deletion-report.js';
import { drainRemovals, execute, placeOf } from './shared/executor.js';
import { discardDeadLeftovers } from './shared/leftovers.js';
import { leasedInTurn } from './shared/open-table.js';

export const deleteExpiredFiles: Action = async (job) => {
  const { attempt, isDryRun } = job;
  const report = new DeletionReport(job);
  for await (const tableId of leasedInTurn(job, await tablesToPurge(attempt))) {
    await report.forTable(tableId, async (table) => {
      // The metadata moves on first: the executor refuses any file that it still names.
      if (!isDryRun) await publishTable(job, table);
      // Expired rows may also be in a file that is half way to the fail-safe, or that a dead job wrote.
      await drainRemovals(job, table);
      await discardDeadLeftovers(job, table);
      await claimExpiries(attempt, tableId);
      await purgeMixedFiles(job, table);
      await execute(job, placeOf(table), expiredFiles(attempt, tableId));
      await dropUnusedDeleteFiles(attempt, tableId);
      await releaseIcebergFiles(attempt, tableId);
      if (isDryRun) return;
      await drainRemovals(job, table);
      await finishPurge(attempt, tableId);
    });
  }
  return report.result();
};
