create or replace view metastore.schedules as
select s.name, s.cron, s.time_zone, s.action,
  s.arguments || jsonb_strip_nulls(jsonb_build_object('table_name', t.display_name)) as arguments,
  s.next_run_at, s.last_run_at, s.last_job_id, j.state as last_state, j.error as last_error
from metastore_private.schedule s
left join metastore_private.known_table t using (table_id)
left join metastore.jobs j on j.job_id = s.last_job_id;

comment on view metastore.schedules is 'What the workers run by themselves, when next, and how it last went';
