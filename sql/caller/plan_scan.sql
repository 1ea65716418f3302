-- All that a reader needs: first a row that describes the table, then a row for each file.
create or replace function metastore_caller.plan_scan(p_table_name text, p_snapshot_id bigint) returns setof jsonb
language plpgsql security definer set search_path from current as $$
declare
  v_table_id bigint := require_readable_table(p_table_name);
begin
  return query select * from scan_plan(v_table_id, p_snapshot_id);
end $$;
