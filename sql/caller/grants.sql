-- A GRANT or REVOKE for mgrant() and mrevoke(). An administrator's is run here, as the owner, so that any
-- administrator can take it back. Anyone else's is returned, for them to run with their own grant option.
create or replace function metastore_caller.change_privilege(
  p_is_grant boolean, p_privilege text, p_object_type text, p_object_name text, p_role text, p_grant_option boolean,
  out statement text, out run_as text
)
language plpgsql security definer set search_path from current as $$
declare
  v_privileges text[] := case checked_choice('privilege', required('privilege', p_privilege), '{all,insert,select}')
    when 'all' then '{INSERT,SELECT}' else array[upper(btrim(p_privilege))] end;
  v_type text := checked_choice('object_type', required('object_type', p_object_type), '{table,folder}');
  v_id bigint := require_created(v_type, p_object_name);
  v_proxy regclass := proxy_table_of(v_id);
begin
  perform require_privilege(privilege || ' WITH GRANT OPTION', v_type, p_object_name, v_id) from unnest(v_privileges) privilege;
  perform required('the grant option', p_grant_option);
  statement := format(
    case
      when p_is_grant then 'grant %s on %s to %s' || case when p_grant_option then ' with grant option' else '' end
      else 'revoke ' || case when p_grant_option then 'grant option for ' else '' end || '%s on %s from %s cascade'
    end,
    array_to_string(v_privileges, ', '), (select format('axe_catalog.%I', relname) from pg_class where oid = v_proxy), grantee_sql(p_role));
  if not caller_is_in('metastore_admin') then
    return;
  end if;

  execute statement;
  -- A plain GRANT by an administrator is recorded as metastore_admin's, and only that role can revoke it.
  if not p_is_grant and exists (
    select from pg_class, aclexplode(relacl) where oid = v_proxy and grantor = 'metastore_admin'::regrole)
    and pg_has_role(session_user, 'metastore_admin', 'member')
  then
    run_as := 'metastore_admin';
  else
    statement := null;
  end if;
end $$;

create or replace function metastore_caller.run_privilege_change(p_statement text, p_run_as text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  v_role text := current_setting('role');
begin
  if p_run_as is not null then
    perform set_config('role', p_run_as, true);
    execute p_statement;
    perform set_config('role', v_role, true);
  elsif p_statement is not null then
    execute p_statement;
  end if;
end $$;
