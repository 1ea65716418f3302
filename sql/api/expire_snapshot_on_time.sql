-- All four pairs of types exist, so that a literal is always checked as text.

create or replace function metastore.expire_snapshot_on_time(
  start_time text, end_time text, table_name text default null, dry_run boolean default false
) returns bigint
language sql security definer set search_path from current as $$
  select expire_between(parse_time_bound('start_time', start_time), parse_time_bound('end_time', end_time), table_name, dry_run)
$$;
comment on function metastore.expire_snapshot_on_time(text, text, text, boolean) is
  'Removes the rows that were loaded between two times, both included';

create or replace function metastore.expire_snapshot_on_time(
  start_time text, end_time timestamptz, table_name text default null, dry_run boolean default false
) returns bigint
language sql security definer set search_path from current as $$
  select expire_between(parse_time_bound('start_time', start_time), required('end_time', end_time), table_name, dry_run)
$$;
comment on function metastore.expire_snapshot_on_time(text, timestamptz, text, boolean) is
  'Removes the rows that were loaded between two times, both included';

create or replace function metastore.expire_snapshot_on_time(
  start_time timestamptz, end_time text, table_name text default null, dry_run boolean default false
) returns bigint
language sql security definer set search_path from current as $$
  select expire_between(required('start_time', start_time), parse_time_bound('end_time', end_time), table_name, dry_run)
$$;
comment on function metastore.expire_snapshot_on_time(timestamptz, text, text, boolean) is
  'Removes the rows that were loaded between two times, both included';

create or replace function metastore.expire_snapshot_on_time(
  start_time timestamptz, end_time timestamptz, table_name text default null, dry_run boolean default false
) returns bigint
language sql security definer set search_path from current as $$
  select expire_between(required('start_time', start_time), required('end_time', end_time), table_name, dry_run)
$$;
comment on function metastore.expire_snapshot_on_time(timestamptz, timestamptz, text, boolean) is
  'Removes the rows that were loaded between two times, both included';
