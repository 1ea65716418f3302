-- Turns an intent's staged files into data files, with ids from p_first_file_id, and drops the intent.
-- p_first_row_id is NULL for files whose rows were in the table before.
create or replace function metastore_private.register_staged_files(
  p_job_id bigint, p_intent_id bigint, p_snapshot_id bigint, p_first_file_id bigint, p_first_row_id bigint
) returns void
language plpgsql as $$
declare
  v_table_id bigint := hold_intent(p_intent_id);
  v_column_ids jsonb := (select jsonb_object_agg(field_id, column_id) from pga_column where table_id = v_table_id);
begin
  with file as materialized (
    select *, p_first_file_id - 1 + row_number() over in_order as data_file_id,
      p_first_row_id + sum(record_count) over in_order - record_count as row_id_start
    from staged_file where intent_id = p_intent_id window in_order as (order by staged_id)
  ), data_file as (
    insert into pga_data_file (data_file_id, begin_snapshot, table_id, file_order, path, record_count,
      file_size_bytes, row_id_start, checksum_crc32, layout_id, is_rewritten)
    select data_file_id, p_snapshot_id, v_table_id, data_file_id, path, record_count,
      size_bytes, row_id_start, crc32, layout_id, p_first_row_id is null
    from file
  )
  insert into pga_file_column_statistics
  select data_file_id, (v_column_ids ->> s."fieldId")::bigint, s."sizeBytes", s."valueCount", s."nullCount",
    s.min, s.max, v_table_id, s."containsNan"
  from file, jsonb_to_recordset(statistics) as s (
    "fieldId" text, "sizeBytes" bigint, "valueCount" bigint, "nullCount" bigint, min text, max text, "containsNan" boolean);

  perform log_table_files(p_job_id, v_table_id, 'added', null, array_agg(path order by staged_id), array_agg(size_bytes order by staged_id))
  from staged_file where intent_id = p_intent_id group by staged_id / 5000 order by staged_id / 5000;
  perform drop_intent(p_job_id, p_intent_id);
end $$;

-- p_columns are the table's columns as the worker knew them when it checked the files.
create or replace function metastore_private.commit_load(p_job_id bigint, p_intent_id bigint, p_columns jsonb)
returns jsonb
language plpgsql as $$
declare
  v_job job := (select j from job j where job_id = p_job_id);
  v_added record;
  v_first_file_id bigint;
  v_first_row_id bigint;
  v_snapshot_id bigint;
begin
  perform hold_intent(p_intent_id);
  select count(*) as files, coalesce(sum(record_count), 0)::bigint as rows, coalesce(sum(size_bytes), 0) as bytes
  into v_added from staged_file where intent_id = p_intent_id;

  v_first_file_id := reserve_file_ids(v_added.files);
  perform check_table_is_live(v_job.table_id);
  if columns_at(v_job.table_id, current_snapshot_id()) <> p_columns then
    perform raise_conflict('Its columns changed.');
  end if;
  v_snapshot_id := new_table_snapshot(v_job.table_id, v_job.kind, 'inserted_into_table', p_job_id, v_added.rows, v_added.files);
  update pga_table_stats
  set record_count = record_count + v_added.rows, file_size_bytes = file_size_bytes + v_added.bytes,
    next_row_id = next_row_id + v_added.rows
  where table_id = v_job.table_id
  returning next_row_id - v_added.rows into v_first_row_id;

  perform report_progress(p_job_id, 0, v_added.files);
  perform register_staged_files(p_job_id, p_intent_id, v_snapshot_id, v_first_file_id, v_first_row_id);
  perform store_column_statistics(v_job.table_id,
    array(select generate_series(v_first_file_id, v_first_file_id + v_added.files - 1)), true);
  insert into load_key select v_job.table_id, k, v_snapshot_id from (values (v_job.arguments ->> 'load_key')) v (k)
  where k is not null;
  return record_result(p_job_id, to_jsonb(v_added) || jsonb_build_object('snapshot_id', v_snapshot_id));
end $$;
