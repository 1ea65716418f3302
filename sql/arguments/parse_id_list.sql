create or replace function metastore_private.check_id_count(p_count bigint) returns void
language plpgsql stable as $$
begin
  if p_count > 1000000 then
    raise exception 'too many snapshot ids' using errcode = '54000',
      detail = format('The list has %s ids; the limit is 1000000.', p_count),
      hint = 'Split the list, or choose the snapshots by time.';
  end if;
end $$;

create or replace function metastore_private.parse_id_list(p_text text) returns bigint[]
language plpgsql stable as $$
declare
  c_space constant text := E' \t\r\n';
  v_list text := btrim(required('snapshot_ids', p_text), c_space);
begin
  perform check_id_count(octet_length(v_list) - octet_length(replace(v_list, ',', '')) + 1);
  if left(v_list, 1) || right(v_list, 1) in ('[]', '{}') then
    v_list := btrim(substr(v_list, 2, length(v_list) - 2), c_space);
  end if;
  -- Drivers quote the elements of an array.
  if v_list !~ '[^0-9,"[:space:]-]' then
    begin
      return ('{' || v_list || '}')::bigint[];
    exception when invalid_text_representation or numeric_value_out_of_range then
      null;
    end;
  end if;
  raise exception 'malformed list of snapshot ids' using errcode = '22023',
    detail = format('The list is %L.', left(p_text, 200)),
    hint = 'Write whole numbers with commas between them, such as ''[1,2,3]''.';
end $$;
