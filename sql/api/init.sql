create or replace function metastore.init(force_init boolean default false) returns text
language plpgsql security definer set search_path from current as $$
begin
  if required('force_init', force_init) then
    perform reset_catalog();
  end if;
  return format('The catalog is ready, at version %s.', (select count(*) from installed where name like '%.sql'));
end $$;

comment on function metastore.init is 'Reports the catalog''s version; true resets a catalog that has no tables';
