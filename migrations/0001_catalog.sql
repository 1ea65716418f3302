-- The AXE tables keep their names and column order; our own columns come last.
-- Per-file tables have no foreign keys: each would cost a trigger call for every deleted file.
-- forget_files() is the one place that removes their rows.

create schema axe_catalog;
create schema metastore;
create schema metastore_caller;

comment on schema axe_catalog is 'pg-metastore: the catalog tables';
comment on schema metastore is 'pg-metastore: the public functions and views';
comment on schema metastore_caller is 'pg-metastore: internal calls that check the caller''s own rights';
comment on schema metastore_private is 'pg-metastore: internal tables and functions';

create sequence metastore_private.catalog_id_seq;

-- Its one row is also the lock that puts snapshots in commit order.
create table metastore_private.catalog (
  only_row boolean primary key default true check (only_row),
  catalog_id uuid not null default gen_random_uuid(),
  last_snapshot_id bigint not null default 0,
  next_file_id bigint not null default 1
);

-- Its one row is the lock for all that changes which existing rows and files are kept.
create table metastore_private.history_lock (
  only_row boolean primary key default true check (only_row),
  version bigint not null default 0
);

create table axe_catalog.pga_snapshot (
  snapshot_id bigint primary key,
  snapshot_time timestamptz not null,
  schema_version bigint not null,
  next_catalog_id bigint not null,
  next_file_id bigint not null,
  is_visible boolean not null default true,
  expired_at timestamptz,
  expired_by bigint,
  operation text not null,
  job_id bigint,
  check ((expired_at is null) = (expired_by is null))
);
create index on axe_catalog.pga_snapshot (snapshot_time);
create index on axe_catalog.pga_snapshot (expired_by, snapshot_id) where expired_by is not null;

create table axe_catalog.pga_snapshot_changes (
  snapshot_id bigint primary key references axe_catalog.pga_snapshot,
  changes_made text not null
);

create table axe_catalog.pga_proxy_table (
  proxy_table_id bigint primary key,
  proxy_table_name text not null unique
);

create table axe_catalog.pga_schema (
  schema_id bigint primary key,
  schema_uuid uuid not null default gen_random_uuid(),
  begin_snapshot bigint not null,
  end_snapshot bigint,
  schema_name text not null,
  proxy_table_id bigint references axe_catalog.pga_proxy_table on delete set null
);
create unique index on axe_catalog.pga_schema (lower(schema_name)) where end_snapshot is null;
create index on axe_catalog.pga_schema (proxy_table_id);

create table axe_catalog.pga_storage (
  storage_id bigint primary key,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  storage_name text not null,
  uri text not null,
  tmp_uri text not null,
  storage_type bigint not null,
  min_space bigint not null default 0,
  proxy_table_id bigint references axe_catalog.pga_proxy_table on delete set null,
  options jsonb not null default '{}'
);
create unique index on axe_catalog.pga_storage (lower(storage_name)) where end_snapshot is null;
create index on axe_catalog.pga_storage (proxy_table_id);
comment on column axe_catalog.pga_storage.storage_type is '0 is a local directory, 1 is S3';

-- Counts the jobs that wrote to a storage. A marker that is ahead of it reveals a restored catalog.
create table metastore_private.storage_generation (
  storage_id bigint primary key references axe_catalog.pga_storage,
  generation bigint not null default 0
);

create table axe_catalog.pga_folder (
  folder_id bigint primary key,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  path text not null,
  folder_name text not null,
  storage_id bigint not null references axe_catalog.pga_storage,
  proxy_table_id bigint references axe_catalog.pga_proxy_table on delete set null
);
create unique index on axe_catalog.pga_folder (lower(folder_name)) where end_snapshot is null;
create index on axe_catalog.pga_folder (storage_id);
create index on axe_catalog.pga_folder (proxy_table_id);

-- One row for each table ever made, where pga_table has one for each of its names.
create table metastore_private.table_identity (
  table_id bigint primary key,
  next_field_id integer not null default 1
);

create table axe_catalog.pga_table (
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  table_uuid uuid not null,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  schema_id bigint not null references axe_catalog.pga_schema,
  table_name text not null,
  path text not null,
  storage_id bigint not null references axe_catalog.pga_storage,
  proxy_table_id bigint references axe_catalog.pga_proxy_table on delete set null,
  primary key (table_id, begin_snapshot)
);
create unique index on axe_catalog.pga_table (schema_id, lower(table_name)) where end_snapshot is null;
create index on axe_catalog.pga_table (schema_id);
create index on axe_catalog.pga_table (storage_id);
create index on axe_catalog.pga_table (proxy_table_id);

-- A table's own history: the snapshots that changed it, and the rows and files they added or removed.
create table metastore_private.table_snapshot (
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  snapshot_id bigint not null,
  rows bigint not null,
  files bigint not null,
  trimmed_by bigint,
  primary key (table_id, snapshot_id)
);
create index on metastore_private.table_snapshot (snapshot_id);

create table axe_catalog.pga_column (
  column_id bigint not null,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  column_order bigint not null,
  column_name text not null,
  column_type text not null,
  initial_default text,
  default_value text,
  nulls_allowed boolean not null default true,
  is_uniq boolean not null default false,
  field_id integer not null,
  primary key (column_id, begin_snapshot)
);
create index on axe_catalog.pga_column (table_id);
create unique index on axe_catalog.pga_column (table_id, lower(column_name)) where end_snapshot is null;
comment on column axe_catalog.pga_column.field_id is
  'The Parquet and Iceberg field id. The fields of a nested column take the ids that follow it.';

-- Which table column each physical column of a file holds, whatever the file calls it.
create table metastore_private.file_layout (
  layout_id bigint generated always as identity primary key,
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  columns jsonb not null
);
create index on metastore_private.file_layout (table_id, md5(columns::text));

-- Half-empty pages and no index on end_snapshot: ending files in bulk then touches no index.
create table axe_catalog.pga_data_file (
  data_file_id bigint primary key,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  table_id bigint not null,
  file_order bigint not null,
  path text collate "C" not null,
  path_is_relative boolean not null default true,
  file_format text not null default 'parquet',
  record_count bigint not null,
  file_size_bytes bigint not null,
  row_id_start bigint,
  checksum_crc32 bigint,
  layout_id bigint,
  is_rewritten boolean not null default false,
  -- Equal within a partition, so that small files are counted without a join.
  partition_hash bigint not null default 0,
  -- Of its statistics as they were measured, so that verify() sees a change without reading the file.
  statistics_digest uuid,
  unique (table_id, path)
) with (fillfactor = 48);
create index on axe_catalog.pga_data_file (begin_snapshot);
comment on column axe_catalog.pga_data_file.is_rewritten is
  'False: its rows came from the load begin_snapshot. True: file_lineage names their loads.';

create table metastore_private.file_lineage (
  data_file_id bigint not null,
  load_snapshot bigint not null,
  table_id bigint not null,
  record_count bigint not null,
  primary key (data_file_id, load_snapshot)
);
create index on metastore_private.file_lineage (load_snapshot);
create index on metastore_private.file_lineage (table_id);

create table axe_catalog.pga_delete_file (
  delete_file_id bigint primary key,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  table_id bigint not null,
  path text collate "C" not null,
  record_count bigint not null,
  file_size_bytes bigint not null,
  checksum_crc32 bigint not null,
  unique (table_id, path)
);

-- How many rows of each load a position-delete file removes from each data file.
create table metastore_private.delete_entry (
  delete_file_id bigint not null references axe_catalog.pga_delete_file on delete cascade,
  data_file_id bigint not null,
  load_snapshot bigint not null,
  record_count bigint not null,
  primary key (delete_file_id, data_file_id, load_snapshot)
);
create index on metastore_private.delete_entry (data_file_id);

create table axe_catalog.pga_files_scheduled_for_deletion (
  data_file_id bigint not null,
  path text not null,
  path_is_relative boolean not null,
  schedule_start timestamptz not null,
  table_id bigint not null,
  expired_by bigint not null,
  primary key (table_id, data_file_id)
);

create table axe_catalog.pga_table_stats (
  table_id bigint primary key references metastore_private.table_identity on delete cascade,
  record_count bigint not null default 0,
  next_row_id bigint not null default 0,
  file_size_bytes bigint not null default 0
);

create table axe_catalog.pga_table_column_stats (
  column_id bigint primary key,
  contains_null boolean not null,
  contains_nan boolean,
  min_value text,
  max_value text,
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  contains_value boolean not null
);
create index on axe_catalog.pga_table_column_stats (table_id);
comment on column axe_catalog.pga_table_column_stats.contains_value is
  'Tells unknown bounds (true) from a column of only NULLs (false).';

create table axe_catalog.pga_file_column_statistics (
  data_file_id bigint not null,
  column_id bigint not null,
  column_size bigint,
  value_count bigint not null,
  null_count bigint not null,
  min_value text,
  max_value text,
  table_id bigint not null,
  contains_nan boolean,
  primary key (data_file_id, column_id)
);
comment on column axe_catalog.pga_file_column_statistics.value_count is 'Values that are not NULL.';

create table axe_catalog.pga_partition_info (
  partition_id bigint primary key,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  table_id bigint not null references metastore_private.table_identity on delete cascade
);
create index on axe_catalog.pga_partition_info (table_id);

create table axe_catalog.pga_partition_column (
  partition_id bigint not null references axe_catalog.pga_partition_info on delete cascade,
  column_id bigint not null,
  table_id bigint not null,
  partition_key_index bigint not null,
  primary key (partition_id, partition_key_index)
);
create index on axe_catalog.pga_partition_column (table_id);

create table axe_catalog.pga_partition_value (
  data_file_id bigint not null,
  table_id bigint not null,
  partition_key_index bigint not null,
  partition_value text,
  primary key (data_file_id, partition_key_index)
);

insert into metastore_private.catalog default values;
insert into metastore_private.history_lock default values;

insert into axe_catalog.pga_snapshot
  (snapshot_id, snapshot_time, schema_version, next_catalog_id, next_file_id, operation)
values (0, clock_timestamp(), 0, 1, 1, 'add_schema');
insert into axe_catalog.pga_snapshot_changes values (0, 'created_schema:main');

create table axe_catalog.h_main_00000 ();
insert into axe_catalog.pga_proxy_table values (0, 'h_main_00000');
insert into axe_catalog.pga_schema (schema_id, begin_snapshot, schema_name, proxy_table_id)
values (0, 0, 'main', 0);
