-- The one rule for what a snapshot holds: its data files, with the rows left in each once expired
-- loads and position deletes are taken out. Files of only expired rows are not among them.
create or replace function metastore_private.visible_files(p_table_id bigint, p_snapshot_id bigint)
returns table (
  data_file_id bigint, begin_snapshot bigint, path text, record_count bigint, file_size_bytes bigint,
  checksum_crc32 bigint, layout_id bigint, is_rewritten boolean, expired_rows bigint, deleted_rows bigint, live_rows bigint
)
language sql stable as $$
  select f.data_file_id, f.begin_snapshot, f.path, f.record_count, f.file_size_bytes,
    f.checksum_crc32, f.layout_id, f.is_rewritten, coalesce(expired.rows, 0), coalesce(deleted.rows, 0),
    f.record_count - coalesce(expired.rows, 0) - coalesce(deleted.rows, 0)
  from axe_catalog.pga_data_file f
  left join (
    select l.data_file_id, sum(l.record_count)::bigint as rows
    from metastore_private.file_lineage l join axe_catalog.pga_snapshot s on s.snapshot_id = l.load_snapshot
    where l.table_id = p_table_id and s.expired_by is not null
    group by l.data_file_id
  ) expired using (data_file_id)
  left join (
    select e.data_file_id, sum(e.record_count)::bigint as rows
    from axe_catalog.pga_delete_file d
    join metastore_private.delete_entry e using (delete_file_id)
    join axe_catalog.pga_snapshot s on s.snapshot_id = e.load_snapshot
    where d.table_id = p_table_id and s.expired_by is null
      and metastore_private.is_visible_at(d.begin_snapshot, d.end_snapshot, p_snapshot_id)
    group by e.data_file_id
  ) deleted using (data_file_id)
  where f.table_id = p_table_id
    and metastore_private.is_visible_at(f.begin_snapshot, f.end_snapshot, p_snapshot_id)
    and coalesce(expired.rows, -1) < f.record_count
    and (f.is_rewritten or (
      select s.expired_by is null from axe_catalog.pga_snapshot s where s.snapshot_id = f.begin_snapshot))
$$;

create or replace function metastore_private.columns_at(p_table_id bigint, p_snapshot_id bigint) returns jsonb
language sql stable as $$
  select jsonb_agg(jsonb_build_object('fieldId', field_id, 'name', column_name, 'type', column_type) order by column_order)
  from axe_catalog.pga_column
  where table_id = p_table_id and metastore_private.is_visible_at(begin_snapshot, end_snapshot, p_snapshot_id)
$$;
