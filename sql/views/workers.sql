create or replace view metastore.workers as
select worker_id, host, started_at, seen_at, query_host, query_port,
  (select count(*) from metastore_private.job j where j.state = 'running' and j.worker_id = w.worker_id) as running_jobs
from metastore_private.worker w
where seen_at > clock_timestamp() - interval '15 seconds';

comment on view metastore.workers is 'The workers that are alive';
