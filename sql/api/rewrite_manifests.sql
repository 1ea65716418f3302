create or replace function metastore.rewrite_manifests(table_name text, dry_run boolean default false) returns bigint
language sql security definer set search_path from current as $$
  select submit_table_job('rewrite_manifests', table_name, jsonb_build_object('dry_run', dry_run))
$$;

comment on function metastore.rewrite_manifests is 'Merges the Iceberg manifests of a published table; no row changes';
