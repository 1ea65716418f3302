import { stat } from 'node:fs/promises';
import type { DeleteFile } from '../../model.js';
import { crc32OfFile } from '../checksum.js';
import type { Engine } from '../engine.js';
import { quoteText } from '../sql-text.js';

/** Iceberg reserves these. */
const FIELD_IDS = '{file_path: 2147483546, pos: 2147483545}';

/** Writes a SELECT of `file_path` and `pos` as a position-delete file, sorted and without repeats. */
export async function writeDeleteFile(engine: Engine, selectSql: string): Promise<DeleteFile> {
  const localPath = engine.scratchPath('.parquet');
  // Iceberg wants both columns required, which DuckDB writes only when statistics prove that they hold no NULL.
  await engine.rows(`create or replace temp table delete_entries (file_path varchar not null, pos bigint not null);
    insert into delete_entries select distinct file_path, pos from (${selectSql}) order by file_path, pos`);
  const [written] = await engine.rowsTrustingStatistics(
    `copy delete_entries to ${quoteText(localPath)} (format parquet, compression zstd, field_ids ${FIELD_IDS})`,
  );
  await engine.rows('drop table delete_entries');
  const { size } = await stat(localPath);
  return {
    localPath,
    recordCount: Number(written?.[0]),
    sizeBytes: size,
    crc32: await crc32OfFile(localPath),
  };
}
