-- Other people's jobs are for members of p_role.
create or replace function metastore_private.require_job(p_job_id bigint, p_role text)
returns metastore_private.job
language plpgsql as $$
declare
  v_job job;
begin
  select * into v_job from job where job_id = p_job_id;
  if not found then
    perform required('job_id', p_job_id);
    raise exception 'job % does not exist', p_job_id using errcode = '42704',
      detail = format('No job has the id %s.', p_job_id), hint = 'See the view metastore.jobs.';
  end if;
  if v_job.submitted_by <> caller() and not caller_is_in(p_role) and not caller_is_in('metastore_admin') then
    raise exception 'permission denied for job %', p_job_id using errcode = '42501',
      detail = format('Role %I did not submit it.', caller()), hint = format('Ask a member of %s.', p_role);
  end if;
  return v_job;
end $$;
