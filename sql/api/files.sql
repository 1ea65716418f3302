create or replace function metastore.files(table_name text, snapshot_id bigint default null)
returns table (uri text, record_count bigint, file_size_bytes bigint, needs_filter boolean)
language plpgsql security definer set search_path from current as $$
declare
  v_table_id bigint := require_readable_table(table_name);
begin
  return query select * from snapshot_files(v_table_id, snapshot_id);
end $$;

comment on function metastore.files is 'Lists the data files of a table, now or at a snapshot';
