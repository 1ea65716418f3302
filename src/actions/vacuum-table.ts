import { retainedFileCount, retentionCutoffMs, trimRule } from '../catalog/history.js';
import { tableIdOf, type Action } from './action.js';
import { icebergCounts } from './expire-snapshots.js';
import { sweepOrphans } from './remove-orphan-files.js';
import { DeletionReport } from './shared/deletion-report.js';
import { trimTable } from './shared/trim.js';

export const vacuumTable: Action = async (job) => {
  const { attempt } = job;
  const report = new DeletionReport(job);
  let snapshots = 0;
  await report.forTable(tableIdOf(job), async (table) => {
    snapshots = await trimTable(job, table, await trimRule(attempt));
    await sweepOrphans(job, table, { olderThanMs: await retentionCutoffMs(attempt, table.id) });
  });
  const result = await report.result({
    snapshots,
    orphan_files: await report.removedCount('orphan'),
    ...(await icebergCounts(report)),
  });
  const retained = result.files === 0 ? await retainedFileCount(attempt, tableIdOf(job)) : 0;
  return retained > 0 ? { ...result, note: retentionNote(retained) } : result;
};

function retentionNote(files: number): string {
  const kept = files === 1 ? '1 file' : `${files} files`;
  return `The retention keeps ${kept} for time travel. Vacuum again later, or retain fewer hours.`;
}
