-- A zone's offset in 1800, before any zone changed it, and each change until 2500.
-- PostgreSQL itself takes changes to be at least two days apart.
create or replace function metastore_private.offset_changes(p_time_zone text)
returns table (at_seconds bigint, offset_seconds integer)
language plpgsql set timezone = 'UTC' set jit = off as $$
declare
  c_step_seconds constant bigint := 2 * 86400;
  c_first constant bigint := extract(epoch from timestamp '1800-01-01');
  c_last constant bigint := extract(epoch from timestamp '2500-02-01');
  v_before bigint;
  v_middle bigint;
begin
  perform set_config('timezone', p_time_zone, true);
  for at_seconds, offset_seconds in
    select s, date_part('timezone', to_timestamp(s)) from generate_series(c_first, c_last, c_step_seconds) s
    where s = c_first or date_part('timezone', to_timestamp(s)) <> date_part('timezone', to_timestamp(s - c_step_seconds))
  loop
    v_before := at_seconds - c_step_seconds;
    while at_seconds - v_before > 1 loop
      v_middle := (v_before + at_seconds) / 2;
      if date_part('timezone', to_timestamp(v_middle)) = offset_seconds then
        at_seconds := v_middle;
      else
        v_before := v_middle;
      end if;
    end loop;
    return next;
  end loop;
end $$;
