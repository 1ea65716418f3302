-- A cast alone would guess the order of 01/02/2025, round nanoseconds and accept words like 'now'.
create or replace function metastore_private.parse_time_bound(p_name text, p_text text) returns timestamptz
language plpgsql stable as $$
declare
  c_hint constant text := 'Write 2025-11-13, 2025-11-13 12:22:46 or 2025-11-13 12:22:46.123456+03, with at most '
    '6 fractional digits. Only the bounds of an expiry may be '''', for an open side.';
  v_parts text[];
begin
  if required(p_name, p_text) = '' then
    return null;
  end if;
  v_parts := regexp_match(p_text, '(?xi) ^\s* ([0-9]{4}-[0-9]{2}-[0-9]{2})
    (?: (?:\s*T\s*|\s+) ([0-9]{2}:[0-9]{2} (?::[0-9]{2} (?:[.,][0-9]{1,6})? )? )
        \s* (Z | [+-][0-9]{2} (?:[0-9]{2} | (?::[0-9]{2}){1,2})? )? )? \s*$');
  if v_parts is not null then
    begin
      return concat_ws(' ', v_parts[1], replace(v_parts[2], ',', '.'), replace(upper(v_parts[3]), 'Z', '+00'))::timestamptz;
    exception when datetime_field_overflow or invalid_datetime_format or invalid_time_zone_displacement_value then
      null;
    end;
  end if;
  raise exception 'malformed %', p_name using errcode = '22007',
    detail = format('%s is %L.', p_name, left(p_text, 200)), hint = c_hint;
end $$;
