-- For messages: "1 file", "2 files".
create or replace function metastore_private.counted(p_count anyelement, p_noun text) returns text
language sql stable as $$
  select format('%s %s%s', p_count, p_noun, case when p_count::text <> '1' then 's' end)
$$;
