create or replace view metastore.snapshots as
select s.snapshot_id, s.snapshot_time, k.display_name as table_name, s.operation,
  coalesce(t.rows, 0) as rows, coalesce(t.files, 0) as files,
  case
    when s.expired_at is not null and metastore_private.is_load(s.operation) then 'expired'
    when t.trimmed_by is not null then 'trimmed'
    -- Its table has been vacuumed away.
    when t.table_id is null and metastore_private.is_load(s.operation) then 'trimmed'
    when t.table_id is not null and not metastore_private.is_load(s.operation) and not exists (
      select from axe_catalog.pga_table p
      where p.table_id = t.table_id and metastore_private.is_visible_at(p.begin_snapshot, p.end_snapshot, s.snapshot_id)) then 'removed'
    else 'readable'
  end as state,
  s.job_id
from axe_catalog.pga_snapshot s
left join metastore_private.table_snapshot t using (snapshot_id)
left join metastore_private.known_table k using (table_id);

comment on view metastore.snapshots is 'Each snapshot, with the rows and files that it added to or removed from a table';
