-- The latest removed table of this name that has not been vacuumed away.
create or replace function metastore_private.find_removed_table(p_name text) returns bigint
language sql stable as $$
  select t.table_id from metastore_private.known_table t, metastore_private.split_table_name(p_name) n
  where t.end_snapshot is not null and lower(t.schema_name) = lower(n.schema_name) and lower(t.table_name) = lower(n.table_name)
  order by t.end_snapshot desc limit 1
$$;

-- Takes the catalog's locks for a change to a table, and returns its id.
create or replace function metastore_private.lock_table(p_name text) returns bigint
language plpgsql as $$
begin
  perform require_table(p_name);
  perform lock_catalog();
  return existing('table', p_name, find_table(p_name));
end $$;

-- Begins a new row of pga_table for a table, under this name.
create or replace function metastore_private.name_table(p_table_id bigint, p_name text, p_snapshot_id bigint) returns void
language plpgsql as $$
declare
  v_name record := split_table_name(p_name);
  v_table pga_table;
begin
  update pga_table set end_snapshot = p_snapshot_id where table_id = p_table_id and end_snapshot is null;
  perform refuse_name_in_use('table', p_name,
    find_table(p_name) is not null or (unfinished_creation('add_table', normal_table_name(p_name))).job_id is not null);
  select * into v_table from pga_table where table_id = p_table_id order by begin_snapshot desc limit 1;
  v_table.begin_snapshot := p_snapshot_id;
  v_table.end_snapshot := null;
  v_table.schema_id := existing('schema', v_name.schema_name, find_schema(v_name.schema_name));
  v_table.table_name := checked_name('table', v_name.table_name);
  insert into pga_table select v_table.*;
end $$;

-- For calls that work on every table unless one, live or removed, is named.
create or replace function metastore_private.optional_table(p_name text) returns bigint
language plpgsql stable strict as $$
begin
  return existing('table', p_name, coalesce(find_table(p_name), find_removed_table(p_name)));
end $$;
