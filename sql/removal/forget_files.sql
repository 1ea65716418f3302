-- Takes data files out of the AXE tables, and returns their paths and sizes.
create or replace function metastore_private.unlist_data_files(p_ids bigint[], out paths text[], out sizes bigint[])
language plpgsql set enable_seqscan = off set jit = off as $$
begin
  delete from pga_file_column_statistics where data_file_id = any (p_ids);
  delete from pga_partition_value where data_file_id = any (p_ids);
  with gone as (delete from pga_data_file where data_file_id = any (p_ids) returning path, file_size_bytes)
  select array_agg(path), array_agg(file_size_bytes) into paths, sizes from gone;
end $$;

-- Removes every catalog row of these data and delete files. Returns what unlist_data_files does.
create or replace function metastore_private.forget_files(p_ids bigint[], out paths text[], out sizes bigint[])
language plpgsql set enable_seqscan = off set jit = off as $$
begin
  delete from file_lineage where data_file_id = any (p_ids);
  delete from delete_entry where data_file_id = any (p_ids);
  delete from trimmed_data_file where data_file_id = any (p_ids);
  delete from pga_delete_file where delete_file_id = any (p_ids);
  select * into paths, sizes from unlist_data_files(p_ids);
end $$;
