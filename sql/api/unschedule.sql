create or replace function metastore.unschedule(name text) returns void
language plpgsql security definer set search_path from current as $$
begin
  delete from schedule s where s.name = required('name', unschedule.name);
  if not found then
    raise exception 'schedule "%" does not exist', left(name, 200) using errcode = '42704',
      detail = format('The catalog has no schedule named %L.', left(name, 200)), hint = 'See the view metastore.schedules.';
  end if;
end $$;

comment on function metastore.unschedule is 'Removes a schedule; a job that it has started goes on';
