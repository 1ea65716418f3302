-- The older_than with which expire_snapshots() trims what Databend's OPTIMIZE TABLE ... PURGE would: the time of
-- the oldest snapshot to keep. Databend counts the retention back from the table's latest snapshot, not from now,
-- and BEFORE can only keep more. Unless a snapshot is named, it also spares the one before the last that it needs.
create or replace function metastore_private.purge_cutoff(p_table_name text, p_snapshot_id bigint, p_time text)
returns timestamptz
language plpgsql set search_path from current as $$
declare
  v_before timestamptz := parse_time_bound('TIMESTAMP', coalesce(p_time, ''));
  v_table_id bigint := require_table(p_table_name);
begin
  if p_snapshot_id is not null
    and not exists (select from table_snapshot where table_id = v_table_id and snapshot_id = p_snapshot_id)
  then
    perform refuse_value('SNAPSHOT', p_snapshot_id::text, format('a snapshot of table "%s"', table_name_of(v_table_id)));
  end if;
  return (
    with history as (
      select snapshot_id, snapshot_time from table_snapshot t join pga_snapshot using (snapshot_id) where t.table_id = v_table_id
    ), span as (
      select min(snapshot_time) as first_time,
        least(v_before, max(snapshot_time) - days_setting('data_retention_time_in_days', v_table_id)) as kept_from
      from history
    )
    select coalesce((
      select snapshot_time from history
      where snapshot_time <= kept_from and snapshot_id <= coalesce(p_snapshot_id, snapshot_id)
      order by snapshot_id desc offset (p_snapshot_id is null)::integer limit 1), first_time)
    from span);
end $$;
