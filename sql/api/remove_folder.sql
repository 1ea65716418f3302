create or replace function metastore.remove_folder(folder_name text) returns void
language plpgsql security definer set search_path from current as $$
declare
  v_id bigint;
begin
  perform require_created('folder', folder_name);
  perform await_earlier_jobs();
  perform lock_catalog();
  v_id := existing('folder', folder_name, find_folder(folder_name));
  perform end_folder(v_id, new_snapshot('remove_folder', 'dropped_folder:' || v_id));
end $$;

comment on function metastore.remove_folder is 'Removes a folder''s name and grants; its files stay';
