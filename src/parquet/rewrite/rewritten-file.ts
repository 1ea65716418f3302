import type { DataFile, LoadRows } from '../../model.js';
import type { Engine } from '../engine.js';
import type { Footer } from '../footer.js';
import { sourceOf, valueOf } from '../layout.js';
import { LINEAGE_COLUMN } from '../lineage.js';

/** DuckDB's names for Parquet's codecs, by number. It cannot write LZO, nor the older LZ4. */
const CODECS = ['uncompressed', 'snappy', 'gzip', 'snappy', 'brotli', 'lz4_raw', 'zstd', 'lz4_raw'];

/** The codec that most of the bytes have. */
export function commonCodec(footers: readonly Pick<Footer, 'bytesByCodec'>[]): string {
  const totals = CODECS.map((_, codec) =>
    footers.reduce((sum, footer) => sum + (footer.bytesByCodec.get(codec) ?? 0), 0),
  );
  return CODECS[totals.indexOf(Math.max(...totals))] ?? 'snappy';
}

/** Counts each load's rows in files of one layout, and takes the hidden column out of their statistics. */
export async function withLineage(engine: Engine, files: readonly DataFile[]): Promise<DataFile[]> {
  const [first, ...others] = files;
  if (!first) return [];
  const rows = await engine.rows(`select file_index, ${valueOf(first.layout, LINEAGE_COLUMN)}, count(*)
    from ${sourceOf([first, ...others])} group by all order by all`);
  const lineages = files.map((): LoadRows[] => []);
  for (const [index, load, count] of rows) {
    lineages[Number(index)]?.push({ loadSnapshot: Number(load), recordCount: Number(count) });
  }
  return files.map((file, index) => ({
    ...file,
    statistics: file.statistics.filter(({ fieldId }) => fieldId !== LINEAGE_COLUMN.fieldId),
    lineage: lineages[index] ?? [],
  }));
}
