create or replace function metastore.remove_storage(storage_name text) returns void
language plpgsql security definer set search_path from current as $$
declare
  v_id bigint;
begin
  perform require_created('storage', storage_name);
  perform await_earlier_jobs();
  perform lock_catalog();
  v_id := existing('storage', storage_name, find_storage(storage_name));
  perform refuse_while_it_has_tables('storage', storage_name, string_agg(display_name, ', ')) from known_table where storage_id = v_id;
  perform end_storage(v_id, new_snapshot('remove_storage', 'dropped_storage:' || v_id));
end $$;

comment on function metastore.remove_storage is 'Removes a storage that has no tables, with its folders; deletes none of their files';
