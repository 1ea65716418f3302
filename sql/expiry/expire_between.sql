-- A NULL bound is an open side.
create or replace function metastore_private.expire_between(
  p_start timestamptz, p_end timestamptz, p_table_name text, p_dry_run boolean
) returns bigint
language plpgsql as $$
declare
  v_table_id bigint;
begin
  perform required('dry_run', p_dry_run);
  if p_start is null and p_end is null then
    raise exception 'start_time and end_time are both empty' using errcode = '22023',
      detail = 'Both are '''', which would remove every row.', hint = 'Give at least one bound.';
  elsif p_start > p_end then
    raise exception 'start_time is after end_time' using errcode = '22023',
      detail = format('start_time is %s and end_time is %s.', p_start, p_end), hint = 'Swap them.';
  end if;
  if p_table_name is null then
    perform await_earlier_jobs();
  else
    v_table_id := require_table(p_table_name);
  end if;
  return expire_time_range(
    record_job('expire_snapshot_on_time', v_table_id, jsonb_build_object(
      'start_time', p_start, 'end_time', p_end, 'table_name', p_table_name, 'dry_run', p_dry_run)),
    p_start, p_end, v_table_id, p_dry_run);
end $$;

-- Times never go backwards, so a range of times is a range of ids.
create or replace function metastore_private.expire_time_range(
  p_job_id bigint, p_start timestamptz, p_end timestamptz, p_table_id bigint, p_dry_run boolean
) returns bigint
language sql as $$
  select metastore_private.expire_loads(p_job_id, min(snapshot_id), max(snapshot_id), null, p_table_id, p_dry_run)
  from axe_catalog.pga_snapshot
  where snapshot_time between coalesce(p_start, '-infinity') and coalesce(p_end, 'infinity')
$$;
