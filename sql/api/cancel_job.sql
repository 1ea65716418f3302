create or replace function metastore.cancel_job(job_id bigint) returns void
language plpgsql security definer set search_path from current as $$
begin
  perform require_job(job_id, 'metastore_admin');
  raise notice 'job % %', job_id, request_cancel(job_id);
end $$;

comment on function metastore.cancel_job is 'Stops a job at its next batch';
