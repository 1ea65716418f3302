-- A folder that reached a table's files would let its loaders read them.
create or replace function metastore_private.check_new_folder(p_folder jsonb) returns void
language plpgsql stable as $$
declare
  v_storage pga_storage;
  v_uri text;
begin
  perform refuse_name_in_use('folder', p_folder ->> 'name', find_folder(p_folder ->> 'name') is not null);
  select * into v_storage from pga_storage where storage_id = (p_folder ->> 'storageId')::bigint;
  v_uri := v_storage.uri || (p_folder ->> 'path');
  if v_storage.end_snapshot is not null then
    perform existing('storage', v_storage.storage_name, null);
  elsif overlaps_managed_area(v_storage.uri, v_uri) or starts_with(v_storage.tmp_uri, v_uri)
    or starts_with(v_uri, v_storage.tmp_uri || 'pg-metastore-')
  then
    perform refuse_value('path', '/' || (p_folder ->> 'path'),
      'a directory below the root that is apart from tables/, .failsafe/ and the temporary files');
  end if;
end $$;

create or replace function metastore_private.commit_folder(p_job_id bigint) returns jsonb
language plpgsql as $$
declare
  v_plan jsonb := (select plan from job where job_id = p_job_id);
  v_id bigint := v_plan ->> 'id';
  v_snapshot_id bigint := new_snapshot('add_folder', 'created_folder:' || (v_plan ->> 'name'), p_job_id);
begin
  perform check_new_folder(v_plan);
  insert into pga_folder (folder_id, begin_snapshot, path, folder_name, storage_id, proxy_table_id)
  values (v_id, v_snapshot_id, v_plan ->> 'path', v_plan ->> 'name', (v_plan ->> 'storageId')::bigint,
    create_proxy('f', v_plan ->> 'name', v_id));
  return record_result(p_job_id, jsonb_build_object('snapshot_id', v_snapshot_id));
end $$;
