create or replace function metastore.reset_option(name text, table_name text default null) returns void
language plpgsql security definer set search_path from current as $$
declare
  v_name text := known_setting(name);
  v_table_id bigint := settings_scope(table_name);
begin
  delete from setting s where s.name = v_name and s.table_id is not distinct from v_table_id;
  perform point_view_server(true);
end $$;

comment on function metastore.reset_option is 'Returns a setting to its default, or a table''s to the catalog''s';
