-- The table's snapshots that a trim gives up. The rule is an object with any of:
--   supersededBefore  only those that had been replaced by then, so that every later moment stays readable
--   olderThan         only those made before then
--   snapshotIds       only these; with olderThan, these as well
--   retainLast        never the latest so many
create or replace function metastore_private.snapshots_to_trim(p_table_id bigint, p_rule jsonb) returns setof bigint
language sql stable as $$
  with history as (
    select t.snapshot_id, t.trimmed_by, s.snapshot_time,
      lag(s.snapshot_time) over newest_first as superseded_at,
      count(*) filter (where t.trimmed_by is null) over newest_first as place
    from metastore_private.table_snapshot t join axe_catalog.pga_snapshot s using (snapshot_id)
    where t.table_id = p_table_id
    window newest_first as (order by t.snapshot_id desc)
  )
  select snapshot_id from history
  where trimmed_by is null and superseded_at is not null
    and snapshot_id not in (select table_snapshot_id from metastore_private.tag where table_id = p_table_id)
    and (
      snapshot_id in (select jsonb_array_elements_text(p_rule -> 'snapshotIds')::bigint)
      or (p_rule ?| '{olderThan,supersededBefore}'
        and place > coalesce((p_rule ->> 'retainLast')::bigint, 1)
        and snapshot_time < coalesce((p_rule ->> 'olderThan')::timestamptz, 'infinity')
        and superseded_at <= coalesce((p_rule ->> 'supersededBefore')::timestamptz, 'infinity')))
$$;

-- Whether any of the ids, which must be sorted, is at least p_begin and below p_end.
create or replace function metastore_private.any_between(p_sorted_ids bigint[], p_begin bigint, p_end bigint) returns boolean
language sql immutable as $$
  select width_bucket(p_end - 1, p_sorted_ids) > width_bucket(p_begin - 1, p_sorted_ids)
$$;

-- The files that no snapshot can see once these too are trimmed. Scheduled files wait for their own call.
create or replace function metastore_private.unneeded_files(p_table_id bigint, p_trimmed_ids bigint[])
returns table (file_id bigint, kind text, path text, size_bytes bigint)
language plpgsql stable as $$
declare
  v_kept_ids bigint[] := array(
    select snapshot_id from table_snapshot where table_id = p_table_id and trimmed_by is null
    except select unnest(p_trimmed_ids) order by 1);
begin
  return query
    select f.data_file_id, 'data file', f.path collate "default", f.file_size_bytes from pga_data_file f
    where f.table_id = p_table_id and not any_between(v_kept_ids, f.begin_snapshot, f.end_snapshot) and f.path_is_relative
      and not exists (
        select from pga_files_scheduled_for_deletion s where s.table_id = p_table_id and s.data_file_id = f.data_file_id)
    union all
    select d.delete_file_id, 'position delete file', d.path collate "default", d.file_size_bytes from pga_delete_file d
    where d.table_id = p_table_id and not any_between(v_kept_ids, d.begin_snapshot, d.end_snapshot) and not d.is_trimmed;
end $$;

-- The start of the time that a job must leave readable.
create or replace function metastore_private.retention_cutoff(p_job_id bigint, p_table_id bigint) returns timestamptz
language sql stable as $$
  select started_at - coalesce((arguments ->> 'retain_hours')::integer * interval '1 hour',
    metastore_private.days_setting('data_retention_time_in_days', p_table_id))
  from metastore_private.job where job_id = p_job_id
$$;

-- How many files a vacuum with no retention would free from the table's history.
create or replace function metastore_private.retained_file_count(p_job_id bigint, p_table_id bigint) returns integer
language sql stable as $$
  select count(*)::integer from metastore_private.unneeded_files(p_table_id,
    array(select metastore_private.snapshots_to_trim(p_table_id, '{"supersededBefore": "infinity"}')))
$$;

-- Snapshots that are named one by one are refused, not skipped, if they must stay.
create or replace function metastore_private.trimmable_snapshot_ids(p_table_id bigint, p_ids bigint[]) returns bigint[]
language plpgsql stable as $$
declare
  v_ids bigint[];
  v_id bigint;
begin
  perform check_id_count(cardinality(p_ids));
  v_ids := existing_snapshot_ids(p_ids);
  select id into v_id from unnest(v_ids) id
  where not exists (select from table_snapshot where table_id = p_table_id and snapshot_id = id) limit 1;
  if found then
    perform refuse_value('snapshot_ids', v_id::text, format('snapshots of table "%s"', table_name_of(p_table_id)));
  end if;
  perform refuse_tagged(g, 'cannot be trimmed') from tag g where table_id = p_table_id and table_snapshot_id = any (v_ids);
  select max(snapshot_id) into v_id from table_snapshot where table_id = p_table_id;
  if v_id = any (v_ids) then
    raise exception 'the current snapshot cannot be trimmed' using errcode = '55000',
      detail = format('Snapshot %s is the current one of table "%s".', v_id, table_name_of(p_table_id)),
      hint = 'Leave it out. To remove the rows that it loaded, use metastore.expire_snapshot_on_ids().';
  end if;
  return v_ids;
end $$;
