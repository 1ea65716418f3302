create or replace function metastore.pause() returns void
language plpgsql security definer set search_path from current as $$
begin
  update queue_state set is_paused = true;
  raise notice 'storage work stops at its next batch' using hint = 'SELECT metastore.resume(); lets it go on.';
end $$;

comment on function metastore.pause is 'Stops all storage work at its next batch';
