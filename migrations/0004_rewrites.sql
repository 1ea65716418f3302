-- A delete file covers data files of one partition only.
alter table axe_catalog.pga_delete_file add partition_values jsonb not null default '[]';

-- A staged delete file has entries, and no layout.
alter table metastore_private.staged_file
  add partition_values jsonb not null default '[]',
  add lineage jsonb,
  add entries jsonb,
  -- The delete file whose place in history it takes.
  add replaces_file_id bigint;

-- The files that a job works on, as they were when it planned. A commit checks them against this.
create table metastore_private.job_input (
  job_id bigint not null references metastore_private.job on delete cascade,
  position bigint not null,
  file_id bigint not null,
  descriptor jsonb not null,
  -- The intent whose files take its place, or hold its deletes.
  intent_id bigint,
  -- For a delete: no row of it is left.
  is_emptied boolean not null default false,
  primary key (job_id, position),
  unique (job_id, file_id)
);
create index on metastore_private.job_input (intent_id) where intent_id is not null;
