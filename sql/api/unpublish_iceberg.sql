create or replace function metastore.unpublish_iceberg(table_name text) returns void
language plpgsql security definer set search_path from current as $$
declare
  v_table_id bigint := lock_table(table_name);
begin
  perform stop_publication(v_table_id);
  raise notice 'table "%" is not published', table_name_of(v_table_id)
    using hint = 'The next trim of its history deletes its Iceberg metadata.';
end $$;

comment on function metastore.unpublish_iceberg is 'Stops publishing a table as Iceberg';
