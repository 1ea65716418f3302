-- All that a reader needs: first a row that describes the table, then a row for each file.
create or replace function metastore_caller.plan_scan(
  p_table_name text, p_snapshot_id bigint, p_at text default null, p_tag text default null, p_filter jsonb default null
) returns setof jsonb
language plpgsql security definer set search_path from current as $$
declare
  v_table_id bigint := require_readable_table(p_table_name);
  v_snapshot_id bigint := p_snapshot_id;
begin
  if p_tag is not null then
    v_snapshot_id := tagged_snapshot(v_table_id, p_tag);
  elsif p_at is not null and p_snapshot_id is null then
    v_snapshot_id := snapshot_at(required('time', parse_time_bound('time', p_at)));
  end if;
  return query select * from scan_plan(v_table_id, v_snapshot_id, p_filter);
end $$;
