-- A NULL dry_run must never be taken for false.
create or replace function metastore_private.required(p_name text, p_value anyelement) returns anyelement
language plpgsql stable as $$
begin
  if p_value is null then
    raise exception '% must not be NULL', p_name using errcode = '22023',
      detail = format('%s is NULL.', p_name), hint = 'Pass a value, or leave the argument out if it has a default.';
  end if;
  return p_value;
end $$;

create or replace function metastore_private.check_text_size(p_what text, p_text text, p_limit_bytes integer)
returns void
language plpgsql stable as $$
begin
  if octet_length(p_text) > p_limit_bytes then
    raise exception '% is too long', p_what using errcode = '54000',
      detail = format('It has %s bytes; the limit is %s.', octet_length(p_text), p_limit_bytes),
      hint = 'Shorten it.';
  end if;
end $$;
