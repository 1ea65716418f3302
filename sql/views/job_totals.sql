create or replace view metastore.job_totals as
select kind, state, sum(jobs)::bigint as jobs, sum(seconds) as seconds, sum(deleted_files)::bigint as deleted_files,
  sum(deleted_bytes) as deleted_bytes, max(last_finished_at) as last_finished_at
from (
  select * from metastore_private.pruned_job_total
  union all
  select kind, state, 1, extract(epoch from finished_at - started_at), coalesce(files, 0), coalesce(bytes, 0), finished_at
  from metastore_private.job left join (
    select job_id, sum(files) as files, sum(bytes) as bytes from metastore_private.job_file_batch where outcome = 'deleted' group by job_id
  ) deleted using (job_id)
  where finished_at is not null
) ended
group by kind, state;

comment on view metastore.job_totals is 'The jobs that have ever ended, by kind and state, with their time and what they deleted for good';
