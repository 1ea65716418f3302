create or replace function metastore.resume() returns void
language plpgsql security definer set search_path from current as $$
begin
  update queue_state set is_paused = false;
  perform wake_job(job_id) from job j where state = 'queued' and job_is_ready(j);
  raise notice 'storage work goes on';
end $$;

comment on function metastore.resume is 'Lets paused storage work go on';
