create or replace function metastore.define_catalog_connection(host text, port text, database text, username text, password text)
returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if database not in ('', current_database()) then
    raise exception 'a catalog in another database is not supported' using errcode = '0A000',
      detail = format('The catalog lives in this database, %L, not in %L.', current_database(), database),
      hint = 'Connect to that database and install a catalog there with: pg-metastore migrate';
  end if;
  raise notice 'the catalog is in this database, so nothing was stored'
    using hint = 'The host, port, user name and password are not used.';
end $$;

comment on function metastore.define_catalog_connection is 'Accepts the current database, for AXE scripts, and stores nothing';
