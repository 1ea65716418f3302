create or replace function metastore.remove_orphan_files(
  table_name text, older_than timestamptz, location text default null, dry_run boolean default false
) returns bigint
language plpgsql security definer set search_path from current as $$
declare
  v_prefix text := '';
begin
  if location is not null then
    v_prefix := location_in_table(require_table(table_name), location);
  end if;
  return submit_table_job('remove_orphan_files', table_name,
    jsonb_build_object('older_than', older_than, 'location', location, 'dry_run', dry_run),
    jsonb_build_object('prefix', v_prefix, 'olderThanMs', epoch_ms(coalesce(older_than, clock_timestamp() - interval '72 hours'))));
end $$;

-- A literal is checked as text, as the bounds of an expiry are.
create or replace function metastore.remove_orphan_files(
  table_name text, older_than text default null, location text default null, dry_run boolean default false
) returns bigint
language sql security definer set search_path from current as $$
  select metastore.remove_orphan_files(table_name, parse_time_bound('older_than', coalesce(older_than, '')), location, dry_run)
$$;

comment on function metastore.remove_orphan_files(text, timestamptz, text, boolean) is 'Moves the files that nothing references from a table''s directory to the fail-safe';
comment on function metastore.remove_orphan_files(text, text, text, boolean) is 'Moves the files that nothing references from a table''s directory to the fail-safe';
