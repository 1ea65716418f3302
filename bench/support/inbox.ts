import { mkdirSync } from 'node:fs';
import { runDuckDb } from './duckdb.js';

const COLUMNS = `range as id, (hash(range) % 1000)::int as quantity,
  (hash(range + 1) % 1000000 / 100)::decimal(12, 2) as amount, hash(range + 2) / 1e19 as score,
  range % 3 = 0 as is_paid, date '2024-01-01' + (range // 50000)::int as booked_on,
  timestamp '2024-01-01' + to_seconds(range) as seen_at, 'kind-' || hash(range) % 20 as kind,
  left(md5(range::varchar), 12) as note`;

/** Writes `0.parquet` and onwards, each with 9 columns of mixed types. */
export async function writeInbox(directory: string, files: number, rowsPerFile: number): Promise<string> {
  mkdirSync(directory);
  await runDuckDb(
    Array.from({ length: files }, (_, index) => {
      const rows = `range(${index * rowsPerFile}, ${(index + 1) * rowsPerFile})`;
      return `copy (select ${COLUMNS} from ${rows}) to '${directory}/${index}.parquet' (compression snappy)`;
    }),
  );
  return directory;
}
