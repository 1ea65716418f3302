-- For inline options and for the text of an options file alike.
create or replace function metastore_private.parse_load_options(p_json text) returns jsonb
language plpgsql stable as $$
declare
  v_options jsonb;
  v_cause text;
begin
  perform check_text_size('the options text', p_json, 1048576);
  begin
    v_options := p_json::jsonb;
  exception when data_exception or statement_too_complex then
    get stacked diagnostics v_cause = pg_exception_detail;
    raise exception 'the options are not valid JSON' using errcode = '22023', detail = v_cause,
      hint = 'Write them like {"compression": "zstd", "row_group_size": 122880}.';
  end;
  v_options := checked_keys(v_options, '{compression,compression_level,row_group_size}');
  return nullif(jsonb_strip_nulls(jsonb_build_object(
    'compression', checked_choice('compression', v_options ->> 'compression',
      '{snappy,zstd,gzip,lz4,lz4_raw,brotli,uncompressed}'),
    'compression_level', checked_integer('compression_level', v_options ->> 'compression_level', 1, 22),
    'row_group_size', checked_integer('row_group_size', v_options ->> 'row_group_size', 2048, 2147483647))), '{}');
end $$;
