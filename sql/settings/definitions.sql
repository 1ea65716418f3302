-- A setting with no bounds is true or false.
create or replace function metastore_private.setting_definitions()
returns table (name text, default_value text, min_value bigint, max_value bigint, description text)
language sql immutable as $$
  values
    ('data_retention_time_in_days', '1', 0::bigint, 90::bigint, 'How far back vacuums keep history readable'),
    ('fail_safe_days', '7', 0, 3650, 'How long trimmed and swept files can be brought back')
$$;
