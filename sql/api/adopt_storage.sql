create or replace function metastore.adopt_storage(storage_name text, dry_run boolean default false) returns bigint
language sql security definer set search_path from current as $$
  select submit_job('adopt_storage', null, vacuum_arguments(null, null, dry_run) || jsonb_build_object('storage_name', storage_name),
    jsonb_build_object('storageId', id), 'storages', array[needs])
  from object_for_job('storage', storage_name)
$$;

comment on function metastore.adopt_storage is 'After a restore, reports missing and newer files and lets work on a storage go on';
