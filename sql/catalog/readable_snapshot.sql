-- The snapshot to read a table at: the one given, if it can be read whole, or else the current one.
create or replace function metastore_private.readable_snapshot(p_table_id bigint, p_snapshot_id bigint) returns bigint
language plpgsql stable as $$
declare
  c_hint constant text := 'The view metastore.snapshots shows which are readable.';
  v_change record;
begin
  if p_snapshot_id is null then
    return current_snapshot_id();
  end if;
  if not exists (select from pga_snapshot where snapshot_id = p_snapshot_id) then
    raise exception 'snapshot % does not exist', p_snapshot_id using errcode = '42704',
      detail = format('The latest snapshot is %s.', current_snapshot_id()), hint = c_hint;
  end if;
  select t.snapshot_id, t.trimmed_by, t.is_lost, s.operation, s.expired_by into v_change
  from table_snapshot t join pga_snapshot s using (snapshot_id)
  where t.table_id = p_table_id and t.snapshot_id <= p_snapshot_id order by t.snapshot_id desc limit 1;

  if not exists (
    select from pga_table where table_id = p_table_id and is_visible_at(begin_snapshot, end_snapshot, p_snapshot_id))
  then
    raise exception 'table "%" did not exist at snapshot %', table_name_of(p_table_id), p_snapshot_id
      using errcode = '55000', hint = c_hint,
      detail = format('Snapshot %s is of %s.', p_snapshot_id, (select snapshot_time from pga_snapshot where snapshot_id = p_snapshot_id));
  elsif v_change.snapshot_id = p_snapshot_id and is_load(v_change.operation) and v_change.expired_by is not null
    and p_snapshot_id < current_snapshot_id()
  then
    raise exception 'snapshot % has expired', p_snapshot_id using errcode = '55000',
      detail = format('Job %s expired the load that made snapshot %s.', v_change.expired_by, p_snapshot_id), hint = c_hint;
  elsif v_change.trimmed_by is not null then
    raise exception 'snapshot % was trimmed from the history of table "%"', p_snapshot_id, table_name_of(p_table_id)
      using errcode = '55000', detail = format('Job %s trimmed snapshot %s.', v_change.trimmed_by, p_snapshot_id),
      hint = case when not v_change.is_lost and exists (select from metastore_private.trim where job_id = v_change.trimmed_by and is_held)
        then format('SELECT metastore.undo(%s); brings it back from the fail-safe.', v_change.trimmed_by) else c_hint end;
  end if;
  return p_snapshot_id;
end $$;
