create or replace function metastore.expire_snapshot_on_ids(snapshot_ids bigint[], dry_run boolean default false)
returns bigint
language plpgsql security definer set search_path from current as $$
declare
  v_ids bigint[];
begin
  perform required('dry_run', dry_run), check_id_count(cardinality(required('snapshot_ids', snapshot_ids)));
  perform await_earlier_jobs();
  v_ids := existing_snapshot_ids(snapshot_ids);
  return expire_loads(
    record_job('expire_snapshot_on_ids', null,
      jsonb_build_object('snapshot_ids', v_ids[:1000], 'snapshot_count', cardinality(v_ids), 'dry_run', dry_run)),
    v_ids[1], v_ids[cardinality(v_ids)], v_ids, null, dry_run);
end $$;

create or replace function metastore.expire_snapshot_on_ids(snapshot_ids text, dry_run boolean default false)
returns bigint
language sql security definer set search_path from current as $$
  select metastore.expire_snapshot_on_ids(parse_id_list(snapshot_ids), dry_run)
$$;

comment on function metastore.expire_snapshot_on_ids(bigint[], boolean) is 'Removes the rows that these snapshots loaded';
comment on function metastore.expire_snapshot_on_ids(text, boolean) is 'Removes the rows that the snapshots in a list such as ''[1,2]'' loaded';
