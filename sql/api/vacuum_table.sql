create or replace function metastore.vacuum_table(table_name text, retain_hours integer default null, dry_run boolean default false)
returns bigint
language sql security definer set search_path from current as $$
  select submit_table_job('vacuum_table', table_name, vacuum_arguments(retain_hours, null, dry_run))
$$;

comment on function metastore.vacuum_table is 'Trims a table''s history and sweeps its orphans, beyond the retention';
