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

-- A proxy table has the id of its object.
create or replace function metastore_private.proxy_table_of(p_id bigint) returns regclass
language sql stable as $$
  select format('axe_catalog.%I', proxy_table_name)::regclass from axe_catalog.pga_proxy_table where proxy_table_id = p_id
$$;

create or replace function metastore_private.grantee_sql(p_role text) returns text
language plpgsql stable as $$
declare
  v_role text := (select rolname from pg_roles where rolname in (p_role, lower(p_role)) order by rolname = p_role desc limit 1);
begin
  if lower(required('role', p_role)) = 'public' and v_role is null then
    return 'public';
  elsif v_role is null then
    raise exception 'role "%" does not exist', p_role using errcode = '42704',
      detail = format('PostgreSQL has no role %L.', p_role), hint = 'Create it with CREATE ROLE.';
  end if;
  return quote_ident(v_role);
end $$;
