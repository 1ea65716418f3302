create or replace function metastore.add_folder(folder_name text, storage_name text, path text) returns bigint
language plpgsql security definer set search_path from current as $$
declare
  v_storage record := object_for_job('storage', storage_name);
  v_folder jsonb := jsonb_build_object(
    'id', nextval('catalog_id_seq'), 'name', checked_name('folder', folder_name), 'storageId', v_storage.id,
    'path', ltrim(canonical_path(required('path', path)) || '/', '/'));
begin
  if folder_name ~ '[/:]' then
    perform refuse_value('folder_name', folder_name, 'a name without / or :');
  elsif path ~ '^[a-zA-Z0-9]+:/' then
    perform refuse_value('path', path, 'a path below the storage''s root, such as /inbox');
  end if;
  perform refuse_name_in_use('folder', folder_name, (unfinished_creation('add_folder', folder_name)).job_id is not null);
  perform check_new_folder(v_folder);
  return submit_job('add_folder', null,
    jsonb_build_object('folder_name', folder_name, 'storage_name', storage_name, 'path', path),
    v_folder, p_needs => array[v_storage.needs]);
end $$;

comment on function metastore.add_folder is 'Names a directory under a storage''s root as an inbox for loads';
