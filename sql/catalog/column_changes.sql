create or replace function metastore_private.require_column(p_table_id bigint, p_name text) returns axe_catalog.pga_column
language plpgsql stable as $$
declare
  v_column pga_column;
begin
  select * into v_column from pga_column where table_id = p_table_id and lower(column_name) = lower(p_name) and end_snapshot is null;
  if not found then
    raise exception 'column "%" does not exist', left(required('column_name', p_name), 200) using errcode = '42704',
      detail = format('Table "%s" has no column %L.', table_name_of(p_table_id), left(p_name, 200)),
      hint = format('Did you mean "%s"?', nearest_word(p_name,
        array(select column_name from pga_column where table_id = p_table_id and end_snapshot is null)));
  end if;
  return v_column;
end $$;

create or replace function metastore_private.is_partition_column(p_column axe_catalog.pga_column) returns boolean
language sql stable as $$
  select exists (select from axe_catalog.pga_partition_column where table_id = p_column.table_id and column_id = p_column.column_id)
$$;

create or replace function metastore_private.is_widening(p_from text, p_to text) returns boolean
language sql immutable as $$
  select coalesce(f[1] = t[1] and f[2]::integer <= t[2]::integer, false)
  from regexp_match(p_from, '^(int|uint|float)([0-9]+)$') f, regexp_match(p_to, '^(int|uint|float)([0-9]+)$') t
$$;

-- Two values that differ must have different texts, and equal ones the same.
create or replace function metastore_private.check_partition_type(p_name text, p_type text) returns void
language plpgsql stable as $$
begin
  if p_type !~ '^(boolean$|u?int[0-9]|decimal|date$|time$|timestamp|varchar$|uuid$)' then
    raise exception 'column "%" cannot be a partition column', p_name using errcode = '0A000',
      detail = format('Its type is %s.', p_type), hint = 'Partition by a boolean, integer, decimal, date, time, text or uuid column.';
  end if;
end $$;

create or replace function metastore_private.partition_table(p_table_id bigint, p_snapshot_id bigint, p_columns text)
returns void
language plpgsql as $$
declare
  v_partition_id bigint;
  v_column pga_column;
  v_name text;
begin
  if coalesce(btrim(p_columns), '') = '' then
    return;
  elsif p_columns !~ '^\s*("([^"]|"")+"|[^,"[:space:]][^,]*)\s*(,\s*("([^"]|"")+"|[^,"[:space:]][^,]*)\s*)*$' then
    perform refuse_value('partition_columns', p_columns, 'column names with commas between them');
  end if;
  insert into pga_partition_info values (nextval('catalog_id_seq'), p_snapshot_id, null, p_table_id) returning partition_id into v_partition_id;
  for v_name in select unquoted_name(btrim(m[1])) from regexp_matches(p_columns, '"(?:[^"]|"")+"|[^,"[:space:]][^,]*', 'g') m loop
    v_column := require_column(p_table_id, v_name);
    perform check_partition_type(v_column.column_name, v_column.column_type);
    if is_partition_column(v_column) then
      perform refuse_value('partition_columns', p_columns, 'each column once');
    end if;
    insert into pga_partition_column
    select v_partition_id, v_column.column_id, p_table_id, count(*) from pga_partition_column where partition_id = v_partition_id;
  end loop;
end $$;
