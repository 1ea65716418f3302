-- The catalog is the truth about what is published: every metadata file is written from these rows.
-- An Iceberg snapshot's id and sequence number are those of our snapshot.

create table metastore_private.publication (
  table_id bigint primary key references metastore_private.table_identity on delete cascade,
  -- Changes with each commit, so that of two publishers only one commits.
  version uuid not null default gen_random_uuid(),
  -- The first of our snapshots to publish.
  first_snapshot_id bigint not null,
  published_snapshot_id bigint,
  metadata_path text,
  previous_metadata_path text,
  name_mapping jsonb not null default '[]'
);

create table metastore_private.iceberg_snapshot (
  table_id bigint not null references metastore_private.publication on delete cascade,
  snapshot_id bigint not null,
  parent_id bigint,
  schema_id bigint not null,
  manifest_list_path text not null,
  summary jsonb not null,
  -- It holds rows of an expired load, or lacks those of an undone expiry, and leaves the metadata at the next publication.
  is_tainted boolean not null default false,
  primary key (table_id, snapshot_id)
);

-- The data and delete files that published snapshots name.
create table metastore_private.iceberg_entry (
  table_id bigint not null references metastore_private.publication on delete cascade,
  entry_id bigint generated always as identity,
  -- What it stands for: a file's id, and for a copy also the deletes and expiries that it leaves out.
  source text not null,
  path text collate "C" not null,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  manifest_path text not null,
  loads bigint[] not null,
  record jsonb not null,
  primary key (table_id, entry_id)
);
create index on metastore_private.iceberg_entry (table_id, path);

-- The files that exist only for Iceberg readers. They outlive a publication, until history is trimmed.
create table metastore_private.iceberg_file (
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  path text collate "C" not null,
  kind text not null check (kind in ('table metadata', 'manifest list', 'manifest', 'Iceberg copy')),
  size_bytes bigint not null,
  begin_snapshot bigint not null,
  end_snapshot bigint,
  -- For a manifest: 'data' or 'deletes', how many of its entries are live, and its line in a manifest list.
  content text,
  live_entries bigint,
  summary jsonb,
  primary key (table_id, path)
);
create index on metastore_private.iceberg_file (table_id) where kind = 'manifest' and end_snapshot is null;

-- The entries of the manifests that a publisher is writing, in order.
create table metastore_private.staged_entry (
  intent_id bigint not null references metastore_private.write_intent on delete cascade,
  position bigint not null,
  status text not null,
  entry_id bigint,
  source text not null,
  loads bigint[] not null,
  record jsonb not null,
  primary key (intent_id, position)
);

create index on metastore_private.job (finished_at) where kind = 'publish' and state = 'failed';
