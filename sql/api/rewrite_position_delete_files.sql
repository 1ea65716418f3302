create or replace function metastore.rewrite_position_delete_files(
  table_name text, options jsonb default null, dry_run boolean default false
) returns bigint
language sql security definer set search_path from current as $$
  select submit_table_job('rewrite_position_delete_files', table_name, jsonb_build_object('options', options, 'dry_run', dry_run),
    jsonb_build_object('options', rewrite_options(id, 'delete', options)))
  from object_for_job('table', table_name)
$$;

comment on function metastore.rewrite_position_delete_files is 'Merges delete files, and drops the entries whose data file is gone';
