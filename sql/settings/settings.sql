create or replace function metastore_private.setting_defaults() returns jsonb
language sql immutable as $$
  select jsonb_object_agg(name, default_value) from metastore_private.setting_definitions()
$$;

-- table_health makes several calls for each table. PL/pgSQL keeps its plan between them, with the defaults worked out.
create or replace function metastore_private.setting_of(p_name text, p_table_id bigint) returns text
language plpgsql stable as $$
begin
  return coalesce(
    (select value from metastore_private.setting where name = p_name and coalesce(table_id, -1) in (p_table_id, -1) order by table_id limit 1),
    metastore_private.setting_defaults() ->> p_name);
end $$;

-- Days of 24 hours, whatever the time zone.
create or replace function metastore_private.days_setting(p_name text, p_table_id bigint) returns interval
language sql stable as $$
  select metastore_private.setting_of(p_name, p_table_id)::integer * interval '24 hours'
$$;

create or replace function metastore_private.known_setting(p_name text) returns text
language plpgsql stable as $$
declare
  v_names text[] := array(select name from setting_definitions());
begin
  if lower(btrim(required('name', p_name))) <> all (v_names) then
    raise exception 'unknown setting "%"', left(p_name, 80) using errcode = '42704',
      detail = format('The view metastore.settings has no %L.', left(p_name, 80)),
      hint = format('Did you mean "%s"?', nearest_word(p_name, v_names));
  end if;
  return lower(btrim(p_name));
end $$;

create or replace function metastore_private.checked_setting(p_name text, p_value text) returns text
language plpgsql stable as $$
declare
  v_definition record;
begin
  select * into v_definition from setting_definitions() where name = p_name;
  if p_name = 'query_endpoint' then
    if required(p_name, p_value) !~ '^[^,[:space:]]+:[0-9]{1,5}(, ?[^,[:space:]]+:[0-9]{1,5})*$' then
      perform refuse_value(p_name, p_value, 'host:port, or several with commas between them');
    end if;
    return p_value;
  elsif p_name = 'query_sslmode' then
    return checked_choice(p_name, required(p_name, p_value), '{disable,prefer,require,verify-ca,verify-full}');
  elsif v_definition.min_value is null then
    return checked_boolean(p_name, required(p_name, p_value))::text;
  elsif scale(v_definition.min_value) > 0 then
    return checked_fraction(p_name, required(p_name, p_value), v_definition.min_value, v_definition.max_value)::text;
  end if;
  return checked_integer(p_name, required(p_name, p_value), v_definition.min_value::bigint, v_definition.max_value::bigint)::text;
end $$;

-- NULL for the whole catalog.
create or replace function metastore_private.settings_scope(p_table_name text) returns bigint
language sql strict as $$
  select coalesce(metastore_private.find_table(p_table_name), metastore_private.require_table(p_table_name))
$$;
