-- A column-less table whose ordinary ACL is that of a catalog object.
-- A definer, so that the catalog's owner owns it whoever the worker logs in as.
create or replace function metastore_private.create_proxy(p_prefix text, p_name text, p_id bigint) returns bigint
language plpgsql security definer set search_path from current as $$
declare
  v_name text := format('%s_%s_%s', slug(p_prefix, 1), slug(p_name, 22), lpad(p_id::text, greatest(5, length(p_id::text)), '0'));
begin
  execute format('create table axe_catalog.%I ()', v_name);
  execute format('grant select, insert on axe_catalog.%I to metastore_admin with grant option', v_name);
  insert into pga_proxy_table values (p_id, v_name);
  return p_id;
end $$;

create or replace function metastore_private.drop_proxy(p_proxy_table_id bigint) returns void
language plpgsql security definer set search_path from current as $$
declare
  v_name text;
begin
  delete from pga_proxy_table where proxy_table_id = p_proxy_table_id returning proxy_table_name into v_name;
  if v_name ~ '^[tfsh]_' then
    execute format('drop table if exists axe_catalog.%I', v_name);
  end if;
end $$;
