-- health_of() stands in a select list because the planner counts the cost of a function in FROM only once.
create or replace view metastore.table_health as
select t.display_name as table_name, (h).rows, (h).files, (h).small_files, (h).delete_files, (h).deleted_share, (h).snapshots,
  (h).manifests, (h).live_bytes, (h).history_bytes, (h).scheduled_bytes, (h).fail_safe_bytes, (h).metadata_bytes,
  (h).target_file_size_bytes, u.maintained_at as last_maintained_at, (h).needs
from (
  select table_id, display_name, metastore_private.health_of(table_id) as h from metastore_private.known_table where end_snapshot is null
) t
left join metastore_private.table_upkeep u using (table_id);

comment on view metastore.table_health is 'Each table''s files and bytes, and the actions that maintain() would run';

create or replace view metastore.removed_tables as
select t.display_name as table_name, s.snapshot_time as removed_at, h.files,
  h.live_bytes + h.history_bytes + h.metadata_bytes as history_bytes, h.scheduled_bytes, h.fail_safe_bytes,
  not i.is_vacuuming as can_undrop
from metastore_private.known_table t
join metastore_private.table_identity i using (table_id)
join axe_catalog.pga_snapshot s on s.snapshot_id = t.end_snapshot
cross join metastore_private.health_of(t.table_id) h;

comment on view metastore.removed_tables is 'The tables that take space until vacuum_drop_table()';
