-- Where this job puts the files that it takes out of a table, and until when.
create or replace function metastore_private.open_trim(p_job_id bigint, p_table_id bigint) returns metastore_private.trim
language plpgsql as $$
declare
  v_hold interval := days_setting('fail_safe_days', p_table_id);
begin
  insert into metastore_private.trim
  values (p_table_id, p_job_id, new_fail_safe_directory(p_job_id), clock_timestamp() + v_hold, v_hold > '0')
  on conflict do nothing;
  return (select m from metastore_private.trim m where table_id = p_table_id and job_id = p_job_id);
end $$;

create or replace function metastore_private.planned_outcome(p_table_id bigint) returns text
language sql stable as $$
  select case when metastore_private.days_setting('fail_safe_days', p_table_id) > '0' then 'would hold' else 'would delete' end
$$;

-- Makes snapshots unreadable and queues the files that only they could see. It never marks a snapshot
-- as expired, and never touches a live file. Returns how many snapshots the job has trimmed.
create or replace function metastore_private.trim_history(p_job_id bigint, p_table_id bigint, p_rule jsonb) returns bigint
language plpgsql set plan_cache_mode = force_custom_plan as $$
declare
  v_ids bigint[];
  v_file_ids bigint[];
  v_trim metastore_private.trim;
begin
  if is_dry_run(p_job_id) then
    v_ids := array(select snapshots_to_trim(p_table_id, p_rule));
    perform log_table_files(p_job_id, p_table_id, planned_outcome(p_table_id), kind, array_agg(path), array_agg(size_bytes))
    from unneeded_files(p_table_id, v_ids) group by kind, file_id / 5000;
    perform release_iceberg_files(p_job_id, p_table_id, v_ids);
    return cardinality(v_ids);
  end if;

  perform lock_history();
  v_trim := open_trim(p_job_id, p_table_id);
  update table_snapshot set trimmed_by = p_job_id
  where table_id = p_table_id and snapshot_id = any (array(select snapshots_to_trim(p_table_id, p_rule)));
  with queued as (
    insert into removal (table_id, job_id, path, size_bytes, kind, file_id, state, held_key)
    select p_table_id, p_job_id, f.path, f.size_bytes, f.kind, f.file_id,
      case when v_trim.is_held then 'leaving' else 'deleting' end, v_trim.directory || t.path || f.path
    from unneeded_files(p_table_id, '{}') f, known_table t where t.table_id = p_table_id order by f.file_id
    returning file_id)
  select coalesce(array_agg(file_id), '{}') into v_file_ids from queued;

  if v_trim.is_held then
    perform archive_files(v_file_ids);
  else
    perform mark_snapshots_lost(p_table_id, v_file_ids);
    perform forget_files(v_file_ids);
  end if;
  return (select count(*) from table_snapshot where table_id = p_table_id and trimmed_by = p_job_id);
end $$;

-- The rule of a vacuum_table() or expire_snapshots() job, from its arguments and its start.
create or replace function metastore_private.trim_rule(p_job_id bigint) returns jsonb
language sql stable as $$
  select case
    when kind = 'expire_snapshots' and plan ?| '{olderThan,snapshotIds}' then plan
    else plan || jsonb_strip_nulls(jsonb_build_object(
      'supersededBefore', metastore_private.retention_cutoff(job_id, table_id),
      'olderThan', case kind when 'expire_snapshots' then started_at - interval '120 hours' end))
  end
  from metastore_private.job where job_id = p_job_id
$$;
