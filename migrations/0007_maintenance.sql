-- Kept apart from the jobs, whose records are pruned.
create table metastore_private.table_upkeep (
  table_id bigint primary key references metastore_private.table_identity on delete cascade,
  maintained_at timestamptz,
  trimmed_at timestamptz,
  swept_at timestamptz
);

create table metastore_private.schedule (
  name text primary key,
  cron text not null,
  time_zone text not null,
  action text not null,
  -- By id, so that a schedule follows a rename and never passes to another table of the same name.
  table_id bigint references metastore_private.table_identity on delete cascade,
  arguments jsonb not null,
  next_run_at timestamptz not null,
  last_run_at timestamptz,
  last_job_id bigint
);
create index on metastore_private.schedule (table_id);

-- A background job yields to the others, and never takes a worker's last free place.
alter table metastore_private.job add is_background boolean not null default false, add schedule_name text;
create index on metastore_private.job (job_id) where state = 'queued' and is_background;
create index on metastore_private.job (finished_at);
create index on metastore_private.job (table_id, kind, job_id);

-- What the pruned jobs added up to, so that totals never fall.
create table metastore_private.pruned_job_total (
  kind text not null,
  state text not null,
  jobs bigint not null,
  seconds double precision not null,
  deleted_files bigint not null,
  deleted_bytes numeric not null,
  last_finished_at timestamptz not null,
  primary key (kind, state)
);

-- For table_health. The planner would think pga_table too small to scan in parallel, whatever each row costs.
alter table axe_catalog.pga_table set (parallel_workers = 2);
create index on metastore_private.table_snapshot (table_id, snapshot_id) where trimmed_by is null;
