create or replace function metastore.remove_table(table_name text, force boolean default true, "cascade" boolean default false)
returns void
language plpgsql security definer set search_path from current as $$
declare
  v_table_id bigint := lock_table(table_name);
  v_snapshot_id bigint := new_table_snapshot(v_table_id, 'remove_table', 'dropped_table');
begin
  update pga_table set end_snapshot = v_snapshot_id where table_id = v_table_id and end_snapshot is null;
  raise notice 'table "%" is removed, and its files stay', table_name_of(v_table_id)
    using hint = 'metastore.undrop_table() brings it back, until metastore.vacuum_drop_table() frees its space.';
end $$;

comment on function metastore.remove_table is 'Removes a table, and frees no space until it is vacuumed';
