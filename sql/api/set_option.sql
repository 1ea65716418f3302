create or replace function metastore.set_option(name text, value text, table_name text default null) returns void
language plpgsql security definer set search_path from current as $$
#variable_conflict use_column
declare
  v_name text := known_setting(name);
  v_value text := checked_setting(v_name, value);
begin
  if table_name is not null and v_name ~ '^(query|job)_' then
    perform refuse_value('table_name', table_name, 'no table: this setting is for the whole catalog');
  end if;
  insert into setting values (settings_scope(table_name), v_name, v_value)
  on conflict (name, coalesce(table_id, -1)) do update set value = v_value;
  perform point_view_server(true);
end $$;

create or replace function metastore.set_option(name text, value numeric, table_name text default null) returns void
language sql as $$
  select metastore.set_option(name, value::text, table_name)
$$;

create or replace function metastore.set_option(name text, value boolean, table_name text default null) returns void
language sql as $$
  select metastore.set_option(name, value::text, table_name)
$$;

comment on function metastore.set_option(text, text, text) is 'Changes a setting of the catalog, or of one table';
comment on function metastore.set_option(text, numeric, text) is 'Changes a setting of the catalog, or of one table';
comment on function metastore.set_option(text, boolean, text) is 'Changes a setting of the catalog, or of one table';
