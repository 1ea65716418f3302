create or replace function metastore_private.tables_on_storage(p_job_id bigint, p_storage_id bigint) returns setof bigint
language sql stable as $$
  select table_id from metastore_private.known_table where storage_id = p_storage_id order by 1
$$;

-- A page of the files that the catalog lists for a table, by path.
create or replace function metastore_private.next_listed_files(p_job_id bigint, p_table_id bigint, p_after_path text)
returns table (path text, "sizeBytes" bigint, crc32 bigint)
language sql stable as $$
  (select path, file_size_bytes, checksum_crc32 from axe_catalog.pga_data_file
    where table_id = p_table_id and path > p_after_path order by path limit 1000)
  union all
  (select path, file_size_bytes, checksum_crc32 from axe_catalog.pga_delete_file
    where table_id = p_table_id and path > p_after_path and not is_trimmed order by path limit 1000)
  order by path limit 1000
$$;

-- Splits a key into the table whose directory holds it, if the catalog has one, and the path below that.
-- A key in the fail-safe counts as the one that it mirrors.
create or replace function metastore_private.table_of_key(p_storage_id bigint, p_key text)
returns table (table_id bigint, path text)
language sql stable as $$
  select distinct t.table_id, substr(key, length(t.path) + 1)
  from regexp_replace(p_key, '^\.failsafe/[^/]+/', '') as key, axe_catalog.pga_table t
  where t.storage_id = p_storage_id and t.path = substring(key from '^tables/[^/]+/[^/]+/')
$$;

create or replace function metastore_private.is_behind_marker(p_storage_id bigint, p_generation bigint) returns boolean
language sql stable as $$
  select generation < p_generation from metastore_private.storage_generation where storage_id = p_storage_id
$$;

-- In a restored catalog, a job that seems to be writing ended long ago.
create or replace function metastore_private.log_newer_files(
  p_job_id bigint, p_storage_id bigint, p_generation bigint, p_keys text[], p_sizes bigint[]
) returns void
language plpgsql as $$
declare
  v_is_restored boolean := is_behind_marker(p_storage_id, p_generation);
begin
  perform log_files(p_job_id, table_name_of(t.table_id), s.uri, 'newer', 'The catalog does not know it.', array_agg(f.key), array_agg(f.size))
  from pga_storage s, unnest(p_keys, p_sizes) as f (key, size)
  left join lateral table_of_key(p_storage_id, f.key) t on true
  where s.storage_id = p_storage_id and is_sweepable(f.key)
    and not case when v_is_restored then is_listed(t.table_id, t.path) else is_referenced(t.table_id, t.path) end
    and not exists (select from removal r where r.table_id = t.table_id and r.path = t.path and r.state not in ('held', 'purging'))
  group by t.table_id, s.uri;
end $$;

-- Files in the fail-safe that the catalog does not hold. They may be the only copies of missing files, so no job deletes them.
create or replace function metastore_private.log_stranded_files(p_job_id bigint, p_storage_id bigint, p_keys text[], p_sizes bigint[])
returns void
language plpgsql as $$
begin
  perform log_files(p_job_id, table_name_of(t.table_id), s.uri, 'stranded',
    'The catalog does not know that it is in the fail-safe, and no job will delete it.', array_agg(f.key), array_agg(f.size))
  from pga_storage s, unnest(p_keys, p_sizes) as f (key, size)
  left join lateral table_of_key(p_storage_id, f.key) t on true
  where s.storage_id = p_storage_id
    and not exists (select from removal r where r.table_id = t.table_id and r.path = t.path and r.held_key = f.key)
    -- An undo may have given a contested file another path.
    and not exists (select from removal r where r.is_contested and r.held_key = f.key)
  group by t.table_id, s.uri;
end $$;

create or replace function metastore_private.commit_adoption(p_job_id bigint, p_storage_id bigint, p_generation bigint)
returns jsonb
language plpgsql as $$
declare
  v_missing jsonb := file_totals(p_job_id, '{missing}');
  v_newer jsonb := file_totals(p_job_id, '{newer}');
begin
  if is_dry_run(p_job_id) then
    p_generation := 0;
  end if;
  -- A job that was writing when the backup was taken may have committed later. Its files must get
  -- the fail-safe that orphans get, and not be deleted outright as leftovers.
  delete from write_intent
  where table_id in (select tables_on_storage(p_job_id, p_storage_id)) and is_behind_marker(p_storage_id, p_generation);
  update storage_generation set generation = greatest(generation, p_generation) where storage_id = p_storage_id;
  return record_result(p_job_id, file_totals(p_job_id, '{missing,newer,stranded}') || jsonb_build_object(
    'dry_run', is_dry_run(p_job_id), 'missing_files', v_missing -> 'files', 'newer_files', v_newer -> 'files',
    'stranded_files', file_totals(p_job_id, '{stranded}') -> 'files',
    'note', case when (v_newer ->> 'files')::bigint > 0
      then 'job_files() lists the newer files. Load those that you need again: after adoption they count as orphans.' end));
end $$;
