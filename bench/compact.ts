import assert from 'node:assert/strict';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { flushDisks, median, medians, seconds, type Benchmark, type Figure } from './support/measure.js';
import { Rig } from './support/rig.js';

const FILES = 1000;
const ROWS_PER_FILE = 10_000;
const COLUMNS = `range as id, (hash(range) % 1000)::int as quantity,
  (hash(range + 1) % 1000000 / 100)::decimal(12, 2) as amount, hash(range + 2) / 1e19 as score,
  range % 3 = 0 as is_paid, date '2024-01-01' + (range // 50000)::int as booked_on,
  timestamp '2024-01-01' + to_seconds(range) as seen_at, 'kind-' || hash(range) % 20 as kind,
  left(md5(range::varchar), 12) as note`;

export const compact: Benchmark = {
  title: `Compact ${FILES} files of ${ROWS_PER_FILE} rows and 9 columns`,
  run: () =>
    Rig.use(async (rig) => {
      const inbox = await writeInbox(rig);
      const peaks: number[] = [];
      const { ours, bare } = await medians({
        ours: async () => {
          const time = await loadAndCompact(rig, `t${peaks.length}`, inbox, 1);
          peaks.push(await rig.workerPeakMiB());
          return time;
        },
        bare: async () => {
          const output = join(rig.dir, 'baseline.parquet');
          flushDisks();
          const time = await seconds(() =>
            runDuckDb([`copy (from '${inbox}/*.parquet') to '${output}' (compression snappy)`]),
          );
          rmSync(output);
          return time;
        },
      });
      return [
        { name: 'pg-metastore, from the call until wait() returns', value: ours, unit: 's' },
        { name: 'a bare DuckDB COPY', value: bare, unit: 's' },
        { name: 'ratio', value: ours / bare, unit: 'x', target: { atMost: 1.25 } },
        { name: "the worker's peak memory", value: median(peaks), unit: 'MiB', target: { atMost: 600 } },
      ];
    }),
};

export const compactTenfold: Benchmark = {
  title: `Compact ${10 * FILES} files against ${FILES} (one run each; needs 8 GB of disk)`,
  run: () =>
    Rig.use(async (rig): Promise<Figure[]> => {
      const inbox = await writeInbox(rig);
      const base = await loadAndCompact(rig, 'base', inbox, 1);
      const baseMiB = await rig.workerPeakMiB();
      const tenfold = await loadAndCompact(rig, 'tenfold', inbox, 10);
      const tenfoldMiB = await rig.workerPeakMiB();
      return [
        { name: `${FILES} files`, value: base, unit: 's' },
        { name: `${10 * FILES} files`, value: tenfold, unit: 's' },
        { name: 'ratio of times', value: tenfold / base, unit: 'x', target: { atMost: 12 } },
        { name: `the worker's peak memory for ${10 * FILES} files`, value: tenfoldMiB, unit: 'MiB' },
        { name: 'ratio of peak memory', value: tenfoldMiB / baseMiB, unit: 'x', target: { atMost: 1.5 } },
      ];
    }),
};

async function runDuckDb(statements: string[]): Promise<void> {
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  for (const sql of statements) await connection.run(sql);
  connection.closeSync();
  instance.closeSync();
}

async function writeInbox(rig: Rig): Promise<string> {
  const inbox = join(rig.dir, 'inbox');
  mkdirSync(inbox);
  await runDuckDb(
    Array.from({ length: FILES }, (_, index) => {
      const rows = `range(${index * ROWS_PER_FILE}, ${(index + 1) * ROWS_PER_FILE})`;
      return `copy (select ${COLUMNS} from ${rows}) to '${inbox}/${index}.parquet' (compression snappy)`;
    }),
  );
  return inbox;
}

/** Loads the inbox a number of times into a new table, and returns the seconds that a fresh worker takes to compact it. */
async function loadAndCompact(rig: Rig, table: string, inbox: string, loads: number): Promise<number> {
  await rig.run(`add_table($1, 'lake', $2)`, table, `file://${inbox}/0.parquet`);
  for (let load = 0; load < loads; load++) await rig.run('add_files($1, $2)', table, `file://${inbox}/`);
  await rig.restartWorker();
  await rig.client.query('checkpoint');
  flushDisks();
  return seconds(async () => {
    const result = await rig.run('rewrite_data_files($1)', table);
    assert.equal(result.rewritten_data_files_count, loads * FILES);
  });
}
