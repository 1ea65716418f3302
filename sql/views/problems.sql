create or replace view metastore.problems (problem, table_name, job_id, detail, hint) as
select 'no worker', null, null::bigint, 'No worker has been alive for 15 s.', 'Run: pg-metastore worker'
where not exists (select from metastore_private.worker where seen_at > clock_timestamp() - interval '15 seconds')

union all
select 'paused', null, null, 'Storage work is paused.', 'Run: SELECT metastore.resume();'
from metastore_private.queue_state where is_paused

-- The latest failure of its kind on its table, for a day or until the same succeeds. A maintain job speaks for those under it.
union all
select 'failed job', table_name, job_id, format('Job %s (%s) failed: %s', job_id, kind, error), error_hint
from metastore_private.job j
where state = 'failed' and finished_at > now() - interval '24 hours' and not arguments @> '{"dry_run": true}'
  and not exists (select from metastore_private.job parent where parent.job_id = j.parent_job_id and parent.kind = 'maintain' and j.kind <> 'maintain')
  and not exists (select from metastore_private.job child where child.parent_job_id = j.job_id and child.kind = 'maintain' and child.state = 'failed')
  and not exists (
    select from metastore_private.job later
    where later.job_id > j.job_id and later.kind = j.kind and later.state in ('done', 'failed')
      and not later.arguments @> '{"dry_run": true}' and later.table_name is not distinct from j.table_name
      -- A job that did less, such as a shallow verify after a deep one, proves nothing.
      and (later.arguments @> '{"deep": true}' or not j.arguments @> '{"deep": true}')
      and coalesce(later.arguments -> 'actions' @> (j.arguments -> 'actions'), true))

-- Files whose removal has begun, and that no job is about to go on with.
union all
select 'stuck deletion', t.display_name, null, format('Files that could not be removed: %s.', files),
  format('Mend what metastore.job_files() names for the failed job, then run: SELECT metastore.%s();', remedy)
from (
  select table_id, count(*), 'cleanup' from metastore_private.removal where state in ('deleting', 'leaving', 'purging') group by table_id
  union all
  select table_id, count(*), 'delete_expired_files'
  from metastore_private.table_expiry x join axe_catalog.pga_files_scheduled_for_deletion using (table_id, expired_by)
  where not x.is_purged and x.undo_blocked_by like '%has begun to delete%' group by table_id
) stuck (table_id, files, remedy)
join metastore_private.known_table t using (table_id)
join metastore_private.table_identity i using (table_id)
where not i.is_vacuuming and not exists (
  select from metastore_private.job j
  where j.state in ('queued', 'running') and coalesce(j.table_id, stuck.table_id) = stuck.table_id)

union all
select 'overdue schedule', null, null, format('Schedule "%s" was due at %s.', name, date_trunc('second', next_run_at)),
  'It runs as soon as a worker does, unless storage work is paused.'
from metastore_private.schedule where next_run_at < now() - interval '1 minute';

comment on view metastore.problems is 'What needs a person: no worker, a pause, a failed job, a stuck deletion or an overdue schedule';
