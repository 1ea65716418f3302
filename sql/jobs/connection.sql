-- What one connection remembers. Raising a job's error rolls back tables and settings, so the
-- memory is kept where a rollback does not reach: currval() and advisory locks.

create or replace function metastore_private.remembered(p_sequence regclass) returns bigint
language plpgsql as $$
begin
  return currval(p_sequence);
exception when object_not_in_prerequisite_state then
  return null;
end $$;

-- NULL until the connection submits its first job.
create or replace function metastore_private.connection_id() returns bigint
language sql as $$
  select metastore_private.remembered('metastore_private.connection_id_seq')
$$;

create or replace function metastore_private.own_connection_id() returns bigint
language sql as $$
  select coalesce(metastore_private.connection_id(), nextval('metastore_private.connection_id_seq'))
$$;

create or replace function metastore_private.reported_lock_class() returns integer
language sql immutable as $$ select 1885826419 $$;

-- The low 31 bits of the ids of jobs whose failure was raised here ahead of earlier jobs.
create or replace function metastore_private.reported_out_of_order() returns integer[]
language sql as $$
  select coalesce(array_agg(objid::integer), '{}') from pg_locks
  where locktype = 'advisory' and pid = pg_backend_pid() and classid = metastore_private.reported_lock_class()::oid
$$;

-- This connection's jobs that have not ended, or whose failure it has not yet been told of.
create or replace function metastore_private.unsettled_jobs() returns setof metastore_private.job
language plpgsql as $$
declare
  v_connection_id bigint := connection_id();
  v_reported_up_to bigint := coalesce(remembered('reported_up_to_seq'), 0);
begin
  return query
    select * from job
    where connection_id = v_connection_id and job_id > v_reported_up_to and state <> 'done'
      and (state in ('queued', 'running') or job_id % 2147483648 <> all (reported_out_of_order()))
    order by job_id;
end $$;

create or replace function metastore_private.mark_reported(p_job_id bigint) returns void
language plpgsql as $$
begin
  if not exists (select from unsettled_jobs() where job_id = p_job_id) then
    return;
  end if;
  if current_setting('transaction_read_only')::boolean
    or exists (select from unsettled_jobs() where job_id < p_job_id)
  then
    perform pg_advisory_lock_shared(reported_lock_class(), (p_job_id % 2147483648)::integer);
  else
    perform setval('reported_up_to_seq', p_job_id);
    perform pg_advisory_unlock_shared(reported_lock_class(), id)
    from unnest(reported_out_of_order()) id where id < p_job_id % 2147483648;
  end if;
end $$;

create or replace function metastore_private.latest_job_id() returns bigint
language plpgsql as $$
declare
  v_connection_id bigint := connection_id();
begin
  return (
    select job_id from job where connection_id = v_connection_id and parent_job_id is null and kind <> 'publish'
    order by job_id desc limit 1);
end $$;
