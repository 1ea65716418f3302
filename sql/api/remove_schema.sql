create or replace function metastore.remove_schema(schema_name text) returns void
language plpgsql security definer set search_path from current as $$
declare
  v_id bigint;
  v_snapshot_id bigint;
begin
  perform await_earlier_jobs();
  perform lock_catalog();
  v_id := existing('schema', schema_name, find_schema(schema_name));
  if v_id = find_schema('main') then
    perform refuse_value('schema_name', schema_name, 'any schema but main, which is the default');
  end if;
  perform refuse_while_it_has_tables('schema', remove_schema.schema_name, string_agg(display_name, ', '))
  from known_table where schema_id = v_id and end_snapshot is null;
  v_snapshot_id := new_snapshot('remove_schema', 'dropped_schema:' || v_id);
  update pga_schema set end_snapshot = v_snapshot_id where schema_id = v_id;
  perform drop_proxy(v_id);
end $$;

comment on function metastore.remove_schema is 'Removes a schema that has no tables';
