import { trimHistory, type TrimRule } from '../../catalog/history.js';
import { releaseIcebergFiles } from '../../catalog/publications.js';
import type { Job } from '../action.js';
import { publishTable } from '../publish/publish-table.js';
import type { OpenTable } from './open-table.js';

/** Trims a leased table's history and queues the files that frees. Returns how many snapshots went. */
export async function trimTable(job: Job, table: OpenTable, rule: TrimRule): Promise<number> {
  const snapshots = await trimHistory(job.attempt, table.id, rule);
  if (job.isDryRun) return snapshots;
  // The metadata moves on first: the executor refuses any file that it still names.
  await publishTable(job, table);
  await releaseIcebergFiles(job.attempt, table.id);
  return snapshots;
}
