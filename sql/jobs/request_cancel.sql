-- Returns what became of the job, in words.
create or replace function metastore_private.request_cancel(p_job_id bigint) returns text
language plpgsql as $$
begin
  -- Waits for a maintain job that is submitting its next action, which would otherwise escape.
  perform from job where job_id = p_job_id and kind = 'maintain' and state = 'queued' for update;
  perform request_cancel(job_id) from job where parent_job_id = p_job_id and kind <> 'publish' and state in ('queued', 'running');
  perform from job where job_id = p_job_id and state = 'queued' for update skip locked;
  if found then
    perform end_cancelled_job(p_job_id);
    return 'is cancelled';
  end if;
  if exists (select from job where job_id = p_job_id and state in ('queued', 'running')) then
    insert into cancel_request values (p_job_id) on conflict do nothing;
    return 'will stop at its next batch';
  end if;
  return 'has already ended';
end $$;
