create or replace function metastore.add_schema(schema_name text) returns void
language plpgsql security definer set search_path from current as $$
declare
  v_name text := checked_name('schema', schema_name);
  v_id bigint := nextval('catalog_id_seq');
begin
  perform lock_catalog();
  perform refuse_name_in_use('schema', v_name, find_schema(v_name) is not null);
  insert into pga_schema (schema_id, begin_snapshot, schema_name, proxy_table_id)
  values (v_id, new_snapshot('add_schema', 'created_schema:' || v_name), v_name, create_proxy('h', v_name, v_id));
end $$;

comment on function metastore.add_schema is 'Creates a schema for tables';
