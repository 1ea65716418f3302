import { tableIdOf, type Action, type Job } from './action.js';
import { DeletionReport } from './shared/deletion-report.js';
import { drainRemovals } from './shared/executor.js';
import { discardDeadLeftovers } from './shared/leftovers.js';
import type { OpenTable } from './shared/open-table.js';
import { queueStrays, type SweepScope } from './shared/sweep.js';

export const removeOrphanFiles: Action<SweepScope> = async (job) => {
  const report = new DeletionReport(job);
  await report.forTable(tableIdOf(job), (table) => sweepOrphans(job, table, job.plan));
  return report.result();
};

export async function sweepOrphans(job: Job, table: OpenTable, scope: SweepScope): Promise<void> {
  await discardDeadLeftovers(job, table, scope);
  await queueStrays(job, table, 'orphan', scope);
  await drainRemovals(job, table);
}
