-- The two tables of Iceberg's JDBC catalog. A view of a join cannot be written through.

create or replace view metastore.iceberg_tables as
select current_database()::varchar as catalog_name, t.schema_name::varchar as table_namespace, t.table_name::varchar as table_name,
  (t.uri || p.metadata_path)::varchar as metadata_location,
  (t.uri || p.previous_metadata_path)::varchar as previous_metadata_location, 'TABLE'::varchar as iceberg_type
from metastore_private.publication p
join metastore_private.known_table t using (table_id)
where p.metadata_path is not null and t.end_snapshot is null;

comment on view metastore.iceberg_tables is 'The published tables, as Iceberg''s JDBC catalog and PyIceberg''s SqlCatalog read them';

create or replace view metastore.iceberg_namespace_properties as
select distinct catalog_name, table_namespace as namespace, 'exists'::varchar as property_key, 'true'::varchar as property_value
from metastore.iceberg_tables;

comment on view metastore.iceberg_namespace_properties is 'The schemas that have a published table, as Iceberg namespaces';
