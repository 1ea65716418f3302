-- A NULL table is the whole catalog.
create table metastore_private.setting (
  table_id bigint references metastore_private.table_identity on delete cascade,
  name text not null,
  value text not null
);
create unique index on metastore_private.setting (name, coalesce(table_id, -1));
create index on metastore_private.setting (table_id);

create table metastore_private.tag (
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  tag text not null,
  snapshot_id bigint not null,
  -- The table's own latest snapshot at snapshot_id, which trimming must keep.
  table_snapshot_id bigint not null,
  primary key (table_id, tag)
);

-- Set once vacuum_drop_table() has begun, after which the table cannot come back.
alter table metastore_private.table_identity add is_vacuuming boolean not null default false;

-- Set when a file of a trimmed snapshot is deleted for good.
alter table metastore_private.table_snapshot add is_lost boolean not null default false;

-- What one job took out of one table by trimming history or sweeping orphans.
create table metastore_private.trim (
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  job_id bigint not null,
  directory text not null,
  hold_until timestamptz not null,
  -- False once it is undone, or the deletion of its files has begun.
  is_held boolean not null,
  primary key (table_id, job_id)
);
create index on metastore_private.trim (job_id);
create index on metastore_private.trim (hold_until) where is_held;

-- A file is in the table's directory while deleting, in the fail-safe while held or purging, and in
-- either while leaving or returning.
alter table metastore_private.removal
  add state text not null default 'deleting' check (state in ('deleting', 'leaving', 'held', 'returning', 'purging')),
  add held_key text,
  add file_id bigint,
  -- A worker was lost while it moved files, and might yet wake up and move this one.
  add is_contested boolean not null default false;
create index on metastore_private.removal (table_id) where state = 'purging';
create index on metastore_private.removal (file_id) where file_id is not null;

-- The catalog rows of data files in the fail-safe. Their lineage and deletes stay where they are.
create table metastore_private.trimmed_data_file (
  like axe_catalog.pga_data_file,
  statistics jsonb,
  partition_values jsonb,
  primary key (data_file_id)
);
create index on metastore_private.trimmed_data_file (table_id);

alter table axe_catalog.pga_delete_file add is_trimmed boolean not null default false;
create index on axe_catalog.pga_table (path);
