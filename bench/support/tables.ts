import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Rig } from './rig.js';

const SAMPLE_ROWS = `select n::bigint as id, md5(n::text) as name, n * 0.5::float8 as amount from generate_series(1, 20) n`;

export async function createSmallTable(rig: Rig, table: string): Promise<void> {
  await rig.client.query(`create or replace view sample as ${SAMPLE_ROWS}`);
  await rig.run(`add_table($1, 'lake', 'sample')`, table);
}

export function writeCopies(directory: string, content: Uint8Array, count: number): string[] {
  mkdirSync(directory, { recursive: true });
  return Array.from({ length: count }, (_, index) => {
    const path = join(directory, `${crypto.randomUUID()}-${index}.parquet`);
    writeFileSync(path, content);
    return path;
  });
}

/** Loads one real file, then copies it and its catalog rows, which is what a large load leaves. */
export async function loadManyFiles(
  rig: Rig,
  table: string,
  count: number,
): Promise<{ snapshotId: number; directory: string; content: Buffer }> {
  const { snapshot_id: snapshotId } = await rig.run(`copy_table($1, 'table sample')`, table);
  const uri = await rig.value<string>(
    `select t.uri || f.path from axe_catalog.pga_data_file f join metastore_private.known_table t using (table_id)
     where f.begin_snapshot = $1`,
    snapshotId,
  );
  const path = uri.slice('file://'.length);
  const [directory, content] = [dirname(path), readFileSync(path)];
  const names = writeCopies(directory, content, count - 1).map((copy) =>
    copy.slice(dirname(directory).length + 1),
  );
  await rig.client.query(
    `with model as (select * from axe_catalog.pga_data_file where begin_snapshot = $1),
     first as (select metastore_private.reserve_file_ids(cardinality($2::text[])) as id),
     copy as (select first.id + n - 1 as id, name from first, unnest($2::text[]) with ordinality as u (name, n)),
     file as (
       insert into axe_catalog.pga_data_file (data_file_id, begin_snapshot, table_id, file_order, path,
         record_count, file_size_bytes, checksum_crc32, layout_id)
       select id, $1, table_id, id, name, record_count, file_size_bytes, checksum_crc32, layout_id from copy, model)
     insert into axe_catalog.pga_file_column_statistics
     select id, column_id, column_size, value_count, null_count, min_value, max_value, s.table_id, contains_nan
     from copy, model join axe_catalog.pga_file_column_statistics s using (data_file_id) order by id, column_id`,
    [snapshotId, names],
  );
  return { snapshotId, directory, content };
}
