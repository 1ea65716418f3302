-- Whether the catalog knows a file in a table's directory, or a job has declared that it writes there.
create or replace function metastore_private.is_referenced(p_table_id bigint, p_path text) returns boolean
language sql stable as $$
  select exists (select from axe_catalog.pga_data_file where table_id = p_table_id and path = p_path)
    or exists (select from axe_catalog.pga_delete_file where table_id = p_table_id and path = p_path)
    or exists (
      select from metastore_private.write_intent
      where table_id = p_table_id and directory = split_part(p_path, '/', 1) || '/' and not is_abandoned)
$$;

create or replace function metastore_private.queue_leftovers(
  p_job_id bigint, p_table_id bigint, p_paths text[], p_sizes bigint[]
) returns void
language sql as $$
  insert into metastore_private.removal (table_id, job_id, path, size_bytes, kind)
  select p_table_id, p_job_id, f.path, f.size_bytes, 'leftover' from unnest(p_paths, p_sizes) as f (path, size_bytes)
  where not exists (select from metastore_private.removal r where r.table_id = p_table_id and r.path = f.path)
$$;

-- The next batch, each file checked afresh against the catalog. A refusal says why it must stay.
create or replace function metastore_private.next_removals(
  p_job_id bigint, p_table_id bigint, p_after_id bigint, p_limit integer
) returns table (id bigint, path text, refusal text)
language sql as $$
  select removal_id, path, case when metastore_private.is_referenced(table_id, path) then 'the catalog still refers to it' end
  from metastore_private.removal where table_id = p_table_id and removal_id > p_after_id
  order by removal_id limit p_limit
$$;

create or replace function metastore_private.log_removals(
  p_job_id bigint, p_table_id bigint, p_ids bigint[], p_outcome text, p_detail text
) returns void
language sql as $$
  select metastore_private.log_table_files(p_job_id, p_table_id, p_outcome, p_detail, array_agg(path), array_agg(size_bytes))
  from metastore_private.removal where table_id = p_table_id and removal_id = any (p_ids)
$$;

create or replace function metastore_private.settle_removals(p_job_id bigint, p_table_id bigint, p_ids bigint[])
returns void
language sql as $$
  with gone as (delete from metastore_private.removal where table_id = p_table_id and removal_id = any (p_ids) returning *)
  select metastore_private.log_table_files(p_job_id, p_table_id, 'deleted', kind, array_agg(path), array_agg(size_bytes))
  from gone group by kind
$$;
