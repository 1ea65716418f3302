create or replace function metastore.undo(job_id bigint) returns bigint
language plpgsql security definer set search_path from current as $$
declare
  v_job job := require_job(job_id, 'metastore_admin');
begin
  if (v_job.arguments ->> 'dry_run')::boolean then
    perform refuse_undo(job_id, 'It was a dry run, which changed nothing.');
  elsif v_job.kind not in ('expire_snapshot_on_time', 'expire_snapshot_on_ids') then
    perform refuse_undo(job_id, format('Its kind is %s.', v_job.kind));
  end if;
  return undo_expiry(record_job('undo', v_job.table_id, jsonb_build_object('job_id', job_id)), job_id);
end $$;

comment on function metastore.undo is 'Reverses an expiry, a trim or an orphan sweep, whole, while its files still exist';
