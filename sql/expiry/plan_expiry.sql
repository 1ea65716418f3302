-- The snapshots that an expiry chooses: a range of ids, narrowed by a list or a table.
create or replace function metastore_private.chosen_snapshots(
  p_first_id bigint, p_last_id bigint, p_ids bigint[], p_table_id bigint
) returns table (snapshot_id bigint)
language sql stable as $$
  select s.snapshot_id from axe_catalog.pga_snapshot s
  where s.snapshot_id between p_first_id and p_last_id and s.expired_by is null
    and (p_ids is null or s.snapshot_id = any (p_ids))
    and (p_table_id is null or exists (
      select from metastore_private.table_snapshot t where t.snapshot_id = s.snapshot_id and t.table_id = p_table_id))
$$;

-- Lists the files that the expiry schedules in the job's record, and returns its effect on each table.
-- A dry run and a real one both start here.
create or replace function metastore_private.plan_expiry(
  p_job_id bigint, p_first_id bigint, p_last_id bigint, p_ids bigint[], p_table_id bigint, p_outcome text
) returns table (table_id bigint, live_rows bigint, live_files bigint, files bigint, bytes bigint)
language plpgsql set plan_cache_mode = force_custom_plan set jit = off as $$
#variable_conflict use_column
begin
  return query
    with chosen as materialized (
      select snapshot_id from chosen_snapshots(p_first_id, p_last_id, p_ids, p_table_id)
    ), loaded as (
      select f.table_id, array_agg(f.path) as paths, array_agg(f.file_size_bytes) as sizes,
        sum(f.record_count) filter (where f.end_snapshot is null) as live_rows,
        count(*) filter (where f.end_snapshot is null) as live_files, count(*) as files, sum(f.file_size_bytes) as bytes
      from chosen join pga_data_file f on f.begin_snapshot = chosen.snapshot_id
      where not f.is_rewritten and f.begin_snapshot between p_first_id and p_last_id
      group by f.table_id, f.data_file_id / 5000
    ), logged as (
      insert into job_file_batch (job_id, table_name, outcome, base_uri, files, bytes, paths, sizes)
      select p_job_id, t.display_name, p_outcome, t.uri, files, bytes, paths, sizes
      from loaded join known_table t using (table_id)
    ), effect as (
      select table_id, live_rows, live_files, files, bytes from loaded
      union all
      select f.table_id, l.record_count, 1, 0, 0
      from chosen join file_lineage l on l.load_snapshot = chosen.snapshot_id
      join pga_data_file f using (data_file_id) where f.end_snapshot is null
      union all
      select f.table_id, -e.record_count, 0, 0, 0
      from pga_delete_file d join delete_entry e using (delete_file_id)
      join chosen on chosen.snapshot_id = e.load_snapshot
      join pga_data_file f using (data_file_id) where d.end_snapshot is null and f.end_snapshot is null
      union all
      -- A load whose rows are left only in history or the fail-safe must be purged too.
      select distinct t.table_id, 0, 0, 0, 0
      from chosen join table_snapshot t using (snapshot_id) join pga_snapshot s using (snapshot_id)
      where is_load(s.operation)
    )
    select table_id, coalesce(sum(live_rows), 0)::bigint, sum(live_files)::bigint, sum(files)::bigint, sum(bytes)::bigint
    from effect group by table_id order by table_id;
end $$;
