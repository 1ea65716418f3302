-- The steps of copy_table() that need the catalog. The user's query never runs inside one of them.

create or replace function metastore_caller.check_copy(p_table_name text, p_query text) returns void
language plpgsql security definer set search_path from current as $$
begin
  perform require_privilege('INSERT', 'table', p_table_name, (object_for_job('table', p_table_name)).id);
  perform check_text_size('the query', required('query', p_query), 65536);
end $$;

-- line_sql is NULL when the load has nothing to do.
create or replace function metastore_caller.begin_copy(
  p_table_name text, p_query text, p_query_view regclass, p_options text, p_load_key text,
  out job_id bigint, out line_sql text
)
language plpgsql security definer set search_path from current as $$
declare
  v_columns jsonb := relation_columns(p_query_view);
begin
  if v_columns = '[]' then
    perform refuse_value('query', p_query, 'a query that returns the table''s columns');
  end if;
  job_id := enqueue_load(record_load('copy_table', p_table_name, p_options, p_load_key,
    jsonb_build_object('query', p_query), jsonb_build_object('columns', v_columns), null));
  if repeated_load_result(job_id) is null then
    line_sql := csv_line_sql(v_columns);
  end if;
end $$;

create or replace function metastore_caller.stage_rows(p_job_id bigint, p_lines text[]) returns void
language plpgsql security definer set search_path from current as $$
begin
  perform from job
  where job_id = p_job_id and kind = 'copy_table' and submitted_by = caller()
    and transaction_id = pg_current_xact_id() and connection_id = connection_id();
  if not found then
    raise exception 'permission denied for job %', p_job_id using errcode = '42501',
      detail = 'It is not a copy_table() of this transaction.', hint = 'Call metastore.copy_table().';
  end if;
  if cardinality(p_lines) > 0 then
    insert into staged_rows (job_id, csv) values (p_job_id, array_to_string(p_lines, E'\n') || E'\n');
  end if;
end $$;

-- unnest() would flatten a matrix without a word.
create or replace function metastore_caller.one_dimensional(p_array anyarray) returns anyarray
language plpgsql stable as $$
begin
  if pg_catalog.array_ndims(p_array) > 1 then
    raise exception 'arrays of more than one dimension are not supported' using errcode = '0A000',
      detail = pg_catalog.format('An array has the dimensions %s.', pg_catalog.array_dims(p_array)),
      hint = 'Store it as JSON, with to_jsonb().';
  end if;
  return p_array;
end $$;
