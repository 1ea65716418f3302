-- One job at a time moves, rewrites or deletes a table's files. Loads need no lease.
-- A job holds one lease at most, so two jobs can never wait for each other.
-- Returns NULL if the table is gone for good.
create or replace function metastore_private.try_lease_table(p_job_id bigint, p_table_id bigint) returns boolean
language plpgsql as $$
begin
  delete from table_lease where job_id = p_job_id;
  if not exists (select from table_identity where table_id = p_table_id) then
    return null;
  end if;
  delete from table_lease where table_id = p_table_id and not attempt_is_running(job_id, attempt);
  insert into table_lease select p_table_id, job_id, attempt from job where job_id = p_job_id on conflict do nothing;
  return found;
end $$;
