import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { runDuckDb } from './support/duckdb.js';
import { writeInbox } from './support/inbox.js';
import { flushDisks, median, medians, seconds, type Benchmark, type Figure } from './support/measure.js';
import { timePeer } from './support/peers.js';
import { Rig } from './support/rig.js';

const FILES = 1000;
const ROWS_PER_FILE = 10_000;

export const compact: Benchmark = {
  title: `Compact ${FILES} files of ${ROWS_PER_FILE} rows and 9 columns`,
  run: () =>
    Rig.use(async (rig) => {
      const inbox = await writeInbox(join(rig.dir, 'inbox'), FILES, ROWS_PER_FILE);
      const peaks: number[] = [];
      const { ours, bare, delta } = await medians({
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
        delta: async () => {
          const directory = join(rig.dir, 'delta');
          cpSync(inbox, directory, { recursive: true });
          const { compact: time = NaN } = await timePeer('deltalake', 'compact', directory);
          rmSync(directory, { recursive: true });
          return time;
        },
      });
      return [
        { name: 'pg-metastore, from the call until wait() returns', value: ours, unit: 's' },
        { name: 'a bare DuckDB COPY', value: bare, unit: 's' },
        { name: 'ratio', value: ours / bare, unit: 'x', target: { atMost: 1.25 } },
        { name: 'delta-rs compact', value: delta, unit: 's' },
        { name: 'speed-up over delta-rs', value: delta / ours, unit: 'x', target: { atLeast: 2 } },
        { name: "the worker's peak memory", value: median(peaks), unit: 'MiB', target: { atMost: 600 } },
      ];
    }),
};

export const compactTenfold: Benchmark = {
  title: `Compact ${10 * FILES} files against ${FILES} (one run each; needs 8 GB of disk)`,
  run: () =>
    Rig.use(async (rig): Promise<Figure[]> => {
      const inbox = await writeInbox(join(rig.dir, 'inbox'), FILES, ROWS_PER_FILE);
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

/** Loads the inbox a number of times into a new table, and returns the seconds that a fresh worker takes to compact it. */
async function loadAndCompact(rig: Rig, table: string, inbox: string, loads: number): Promise<number> {
  await rig.run(`add_table($1, 'lake', $2)`, table, `file://${inbox}/0.parquet`);
  for (let load = 0; load < loads; load++) await rig.run('add_files($1, $2)', table, `file://${inbox}/`);
  await rig.restartWorker();
  // A worker loads DuckDB for its first job, as the baseline has before its clock starts.
  await rig.run(`add_table($1, 'lake', $2)`, `${table}_warm`, `file://${inbox}/0.parquet`);
  await rig.settle();
  return seconds(async () => {
    const result = await rig.run('rewrite_data_files($1)', table);
    assert.equal(result.rewritten_data_files_count, loads * FILES);
  });
}
