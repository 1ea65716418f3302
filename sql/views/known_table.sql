-- Every table that is not yet vacuumed away, under its latest name. A removed one has an end_snapshot.
create or replace view metastore_private.known_table as
select t.table_id, t.table_uuid, t.end_snapshot, t.schema_id, h.schema_name, t.table_name,
  metastore_private.display_name(h.schema_name, t.table_name) as display_name,
  t.storage_id, t.path, s.uri || t.path as uri, t.proxy_table_id
from axe_catalog.pga_table t
join axe_catalog.pga_schema h using (schema_id)
join axe_catalog.pga_storage s using (storage_id)
where not exists (
  select from axe_catalog.pga_table later where later.table_id = t.table_id and later.begin_snapshot > t.begin_snapshot);
