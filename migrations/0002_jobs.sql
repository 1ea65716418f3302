create table metastore_private.job (
  job_id bigint generated always as identity primary key,
  kind text not null,
  state text not null default 'queued' check (state in ('queued', 'running', 'done', 'failed', 'cancelled')),
  table_id bigint,
  table_name text,
  arguments jsonb not null,
  -- What the call worked out for the worker, which users need not see.
  plan jsonb not null default '{}',
  -- Set in the transaction that commits the work, so that a retry does not repeat it.
  result jsonb,
  error_code text,
  error text,
  error_detail text,
  error_hint text,
  -- Jobs of one lane run one at a time, in the order submitted.
  lane text,
  -- Jobs that must have succeeded before this one starts.
  needs bigint[] not null default '{}',
  parent_job_id bigint,
  -- The fence. It is part of a key so that raising it waits for the statements of the old attempt.
  attempt integer not null default 0,
  lost_attempts integer not null default 0,
  worker_id uuid,
  submitted_by text not null,
  connection_id bigint,
  transaction_id xid8 not null default pg_current_xact_id(),
  submitted_at timestamptz not null default clock_timestamp(),
  started_at timestamptz,
  finished_at timestamptz,
  files_done bigint not null default 0,
  files_total bigint,
  unique (job_id, attempt)
) with (fillfactor = 70);
create index on metastore_private.job (connection_id, job_id);
create index on metastore_private.job (connection_id, job_id) where state <> 'done';
create index on metastore_private.job (lane, job_id) where state in ('queued', 'running');
create unique index one_running_job_per_lane on metastore_private.job (lane) where state = 'running';
create index on metastore_private.job (parent_job_id) where parent_job_id is not null;

-- Apart from the job's row, so that an open cancel_job() never blocks a worker that holds a lock.
create table metastore_private.cancel_request (job_id bigint primary key);

-- One row for up to a few thousand files: a row each would cost more than deleting them.
create table metastore_private.job_file_batch (
  job_id bigint not null references metastore_private.job on delete cascade,
  batch_id bigint generated always as identity,
  table_name text,
  outcome text not null,
  detail text,
  base_uri text not null,
  files integer not null,
  bytes bigint not null,
  paths text[] not null,
  sizes bigint[] not null,
  primary key (job_id, batch_id)
);
-- Names are mostly UUIDs, and compressing them would cost more than writing them.
alter table metastore_private.job_file_batch alter paths set storage external;

create table metastore_private.worker (
  worker_id uuid primary key,
  queue_pool_id text,
  host text not null,
  started_at timestamptz not null default clock_timestamp(),
  seen_at timestamptz not null default clock_timestamp()
);

create table metastore_private.queue_state (
  only_row boolean primary key default true check (only_row),
  is_paused boolean not null default false
);
insert into metastore_private.queue_state default values;

-- Only currval() of these is read: it belongs to one connection, and survives the rollback that
-- follows when wait() raises a job's error.
create sequence metastore_private.connection_id_seq;
create sequence metastore_private.reported_up_to_seq minvalue 0;

-- The job that may move or delete a table's files. It lapses when that attempt ends.
create table metastore_private.table_lease (
  table_id bigint primary key references metastore_private.table_identity on delete cascade,
  job_id bigint not null,
  attempt integer not null
);

-- A directory that a job has declared before writing there. Sweeps leave it alone.
create table metastore_private.write_intent (
  intent_id bigint generated always as identity primary key,
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  directory text collate "C" not null,
  job_id bigint not null,
  attempt integer not null,
  is_abandoned boolean not null default false,
  unique (table_id, directory)
);
create index on metastore_private.write_intent (job_id);

-- Files that are written and flushed, and wait for their job's commit.
create table metastore_private.staged_file (
  intent_id bigint not null references metastore_private.write_intent on delete cascade,
  staged_id bigint generated always as identity,
  path text not null,
  record_count bigint not null,
  size_bytes bigint not null,
  crc32 bigint not null,
  layout_id bigint,
  statistics jsonb,
  primary key (intent_id, staged_id)
);

-- The rows of a copy_table() call, as CSV, until a worker has written them.
create table metastore_private.staged_rows (
  job_id bigint not null references metastore_private.job on delete cascade,
  chunk_id bigint generated always as identity,
  csv text not null,
  primary key (job_id, chunk_id)
);

create table metastore_private.load_key (
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  load_key text not null,
  snapshot_id bigint,
  primary key (table_id, load_key)
);

-- What an expiry did to one table, kept until it is undone.
create table metastore_private.table_expiry (
  expired_by bigint not null,
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  snapshot_id bigint,
  rows bigint not null,
  files bigint not null,
  bytes bigint not null,
  undo_blocked_by text,
  is_purged boolean not null default false,
  primary key (expired_by, table_id)
);
create index on metastore_private.table_expiry (table_id);

-- Files that nothing can reach any more, other than expired loads, on their way out of storage.
create table metastore_private.removal (
  table_id bigint not null references metastore_private.table_identity on delete cascade,
  removal_id bigint generated always as identity,
  job_id bigint not null,
  path text collate "C" not null,
  size_bytes bigint not null,
  kind text not null,
  primary key (table_id, removal_id)
);
create index on metastore_private.removal (table_id, path);
