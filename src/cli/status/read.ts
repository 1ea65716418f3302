import type { MaintenanceAction, Problem, Schedule } from '../../client/maintenance-types.js';
import type { Metastore } from '../../client/metastore.js';
import { sumOf } from '../../collections.js';

interface RemovedTable {
  history_bytes: number;
  scheduled_bytes: number;
  fail_safe_bytes: number;
}

/** What `status --json` prints. */
export interface Status {
  ok: boolean;
  workers: { worker_id: string; host: string; started_at: string; running_jobs: number }[];
  queue: { running: number; queued: number; oldest_queued_seconds: number | null };
  tables: { live: number; removed: number; rows: number; files: number };
  bytes: { live: number; history: number; scheduled: number; fail_safe: number; metadata: number };
  needs_maintenance: { table_name: string; needs: MaintenanceAction[] }[];
  schedules: Schedule[];
  problems: Problem[];
}

const WORKERS = 'select worker_id, host, started_at, running_jobs from metastore.workers order by started_at';
const REMOVED_TABLES = 'select history_bytes, scheduled_bytes, fail_safe_bytes from metastore.removed_tables';
const QUEUE = `
  select count(*) filter (where state = 'running') as running, count(*) filter (where state = 'queued') as queued,
    extract(epoch from now() - min(submitted_at) filter (where state = 'queued'))::bigint as oldest_queued_seconds
  from metastore.jobs where finished_at is null`;

export async function readStatus(metastore: Metastore): Promise<Status> {
  // One snapshot, so that the parts agree. Compiling these short queries would take longer than running them.
  await metastore.sql('begin isolation level repeatable read read only; set local jit = off');
  // First, since a heartbeat in this snapshot grows old while the tables are measured.
  const problems = await metastore.problems();
  const workers = await metastore.sql<Status['workers'][number]>(WORKERS);
  const [queue] = (await metastore.sql<Status['queue']>(QUEUE)) as [Status['queue']];
  const schedules = await metastore.schedules();
  const live = await metastore.tableHealth();
  const removed = await metastore.sql<RemovedTable>(REMOVED_TABLES);
  await metastore.sql('commit');

  const all = [...live, ...removed];
  return {
    ok: problems.length === 0,
    workers,
    queue,
    tables: {
      live: live.length,
      removed: removed.length,
      rows: sumOf(live, (table) => table.rows),
      files: sumOf(live, (table) => table.files),
    },
    bytes: {
      live: sumOf(live, (table) => table.live_bytes),
      history: sumOf(all, (table) => table.history_bytes),
      scheduled: sumOf(all, (table) => table.scheduled_bytes),
      fail_safe: sumOf(all, (table) => table.fail_safe_bytes),
      metadata: sumOf(live, (table) => table.metadata_bytes),
    },
    needs_maintenance: live
      .filter(({ needs }) => needs.length > 0)
      .toSorted((a, b) => b.needs.length - a.needs.length || b.small_files - a.small_files)
      .map(({ table_name, needs }) => ({ table_name, needs })),
    schedules,
    problems,
  };
}
