-- Not a definer: the query runs with the caller's rights, on the caller's search path.
create or replace function metastore.copy_table(
  table_name text, query text, options text default null, load_key text default null
) returns bigint
language plpgsql set extra_float_digits = 1 as $$
declare
  v_view text := 'pg_temp.copy_' || pg_catalog.replace(pg_catalog.gen_random_uuid()::text, '-', '');
  v_cursor refcursor;
  v_copy record;
  v_line text;
  v_lines text[] := '{}';
  v_bytes bigint := 0;
begin
  perform metastore_caller.check_copy(table_name, query);
  begin
    -- A cursor takes one statement only, and a view takes only one that changes nothing.
    open v_cursor no scroll for execute query;
    close v_cursor;
    execute pg_catalog.format(E'create temporary view %s as\n%s', v_view, query);
  exception
    when invalid_cursor_definition or syntax_error or feature_not_supported then
      raise exception 'the query is not one SELECT' using errcode = '22023', detail = sqlerrm || '.',
        hint = 'Pass a single SELECT, VALUES or TABLE statement that changes no data.';
    when duplicate_column then
      raise exception 'the query returns a column twice' using errcode = '42804', detail = sqlerrm || '.',
        hint = 'Name each column as in the table, with AS.';
  end;
  v_copy := metastore_caller.begin_copy(table_name, query, v_view::regclass, options, load_key);

  if v_copy.line_sql is not null then
    for v_line in execute pg_catalog.format('select %s from (table %s offset 0) q', v_copy.line_sql, v_view) loop
      v_lines := v_lines || v_line;
      v_bytes := v_bytes + pg_catalog.octet_length(v_line) + 1;
      if v_bytes > 1048576 then
        perform metastore_caller.stage_rows(v_copy.job_id, v_lines);
        v_lines := '{}';
        v_bytes := 0;
      end if;
    end loop;
    perform metastore_caller.stage_rows(v_copy.job_id, v_lines);
  end if;
  execute 'drop view ' || v_view;
  return v_copy.job_id;
end $$;

create or replace function metastore.copy_table(table_name text, query text, options jsonb, load_key text default null)
returns bigint
language sql as $$
  select metastore.copy_table(table_name, query, options::text, load_key)
$$;

comment on function metastore.copy_table(text, text, text, text) is 'Loads the rows of a query into a table as one snapshot';
comment on function metastore.copy_table(text, text, jsonb, text) is 'Loads the rows of a query into a table, with options as jsonb';
