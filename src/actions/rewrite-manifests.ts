import { fileCounts, totalOf } from '../catalog/jobs.js';
import {
  describePublication,
  logManifestMerge,
  mergeWouldHelp,
  requestManifestMerge,
} from '../catalog/publications.js';
import { tableIdOf, type Action } from './action.js';
import { publishTable } from './publish/publish-table.js';
import { ENTRIES_PER_MANIFEST } from './publish/write-snapshot.js';
import { leaseTable, openLiveTable } from './shared/open-table.js';

export const rewriteManifests: Action = async (job) => {
  const { attempt, isDryRun } = job;
  await leaseTable(job, tableIdOf(job));
  const table = await openLiveTable(job, tableIdOf(job));
  if (!isDryRun) await publishTable(job, table);
  const isPublished = (await describePublication(attempt, table.id)) !== null;
  const wouldHelp = await mergeWouldHelp(attempt, table.id, ENTRIES_PER_MANIFEST);

  let snapshotId: number | null = null;
  if (wouldHelp && !isDryRun) {
    snapshotId = await requestManifestMerge(attempt, table.id);
    await publishTable(job, table);
  }
  if (wouldHelp || !isDryRun) await logManifestMerge(attempt, table.id);
  const counts = await fileCounts(attempt);
  const rewritten = totalOf(counts, ['rewritten', 'would rewrite'], 'manifest');
  return {
    ...rewritten,
    rewritten_manifests_count: rewritten.files,
    added_manifests_count: totalOf(counts, ['added'], 'manifest').files,
    snapshot_id: snapshotId,
    dry_run: isDryRun,
    ...(!isPublished && {
      note: 'The table is not published, so it has no manifests. See metastore.publish_iceberg().',
    }),
  };
};
