-- Our name for a PostgreSQL type, 'numeric' for a numeric that no decimal holds, or NULL.
create or replace function metastore_private.type_from_postgres(p_type oid, p_modifier integer) returns text
language plpgsql stable as $$
declare
  v_type pg_type := (select t from pg_type t where oid = p_type);
  v_precision integer := (p_modifier - 4) >> 16;
  v_scale integer := (p_modifier - 4) & 65535;
begin
  return case
    when v_type.typtype = 'd' then type_from_postgres(v_type.typbasetype, v_type.typtypmod)
    when v_type.typcategory = 'A' then 'list<' || type_from_postgres(v_type.typelem, p_modifier) || '>'
    when v_type.typcategory in ('S', 'E') or p_type in ('money'::regtype, '"char"'::regtype) then 'varchar'
    when p_type = 'numeric'::regtype and v_precision between 1 and 38 and v_scale <= v_precision
      then format('decimal(%s,%s)', v_precision, v_scale)
    when v_type.typnamespace = 'pg_catalog'::regnamespace then '{
      "bool": "boolean", "int2": "int16", "int4": "int32", "int8": "int64", "float4": "float32", "float8": "float64",
      "numeric": "numeric", "date": "date", "time": "time", "timetz": "timetz", "timestamp": "timestamp",
      "timestamptz": "timestamptz", "interval": "interval", "bytea": "blob", "json": "json", "jsonb": "json",
      "uuid": "uuid"}'::jsonb ->> v_type.typname::text
  end;
end $$;

create or replace function metastore_private.relation_columns(p_relation regclass) returns jsonb
language plpgsql stable as $$
declare
  v_column record;
  v_columns jsonb := '[]';
begin
  for v_column in
    select attname, format_type(atttypid, atttypmod) as postgres_type, type_from_postgres(atttypid, atttypmod) as type
    from pg_attribute where attrelid = p_relation and attnum > 0 and not attisdropped order by attnum
  loop
    if v_column.type is null or v_column.type like 'list<list<%' then
      raise exception 'column "%" has a type that Parquet tables lack', v_column.attname using errcode = '0A000',
        detail = format('Its type is %s.', v_column.postgres_type), hint = 'Cast it to text or jsonb in a view or the query.';
    end if;
    v_columns := v_columns || jsonb_build_object('name', v_column.attname, 'type', v_column.type);
  end loop;
  return v_columns;
end $$;

create or replace function metastore_private.table_columns_like(p_relation regclass) returns jsonb
language plpgsql stable as $$
declare
  v_column jsonb;
  v_columns jsonb := '[]';
begin
  for v_column in select jsonb_array_elements(relation_columns(p_relation)) loop
    if v_column ->> 'type' like '%numeric%' then
      raise warning 'column "%" is stored as float64, which may round its values', v_column ->> 'name'
        using hint = 'To keep them exact, give it a precision of at most 38, such as numeric(18,2).';
    end if;
    v_columns := v_columns || (v_column || jsonb_build_object('type', replace(v_column ->> 'type', 'numeric', 'float64')));
  end loop;
  return v_columns;
end $$;
