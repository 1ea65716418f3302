import type { JobResult } from '../catalog/attempt.js';
import { trimRule } from '../catalog/history.js';
import { tableIdOf, type Action } from './action.js';
import { DeletionReport } from './shared/deletion-report.js';
import { drainRemovals } from './shared/executor.js';
import { trimTable } from './shared/trim.js';

export const expireSnapshots: Action = async (job) => {
  const report = new DeletionReport(job);
  let snapshots = 0;
  await report.forTable(tableIdOf(job), async (table) => {
    snapshots = await trimTable(job, table, await trimRule(job.attempt));
    await drainRemovals(job, table);
  });
  return report.result({ snapshots, ...(await icebergCounts(report)) });
};

/** The result columns of Iceberg's `expire_snapshots`. */
export async function icebergCounts(report: DeletionReport): Promise<JobResult> {
  return {
    deleted_data_files_count: await report.removedCount('data file'),
    deleted_position_delete_files_count: await report.removedCount('position delete file'),
    deleted_manifest_files_count: await report.removedCount('manifest'),
    deleted_manifest_lists_count: await report.removedCount('manifest list'),
  };
}
