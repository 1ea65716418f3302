import assert from 'node:assert/strict';
import { join } from 'node:path';
import { seconds, type Benchmark, type Figure } from './support/measure.js';
import { Rig } from './support/rig.js';
import { createSmallTable, writeCopies } from './support/tables.js';

const [FEW, MANY] = [20_000, 200_000];

/** The orphans share one directory, which is the hardest case for a listing. */
async function sweep(rig: Rig, files: number): Promise<{ peakMiB: number; figures: Figure[] }> {
  const table = `t${files}`;
  await createSmallTable(rig, table);
  const path = await rig.value<string>('select path from axe_catalog.pga_table where table_name = $1', table);
  writeCopies(join(rig.dir, 'lake', path, 'strays'), new Uint8Array(), files);
  await rig.restartWorker();
  const time = await seconds(async () => {
    assert.equal((await rig.run('remove_orphan_files($1, now())', table)).files, files);
  });
  const peakMiB = await rig.workerPeakMiB();
  return {
    peakMiB,
    figures: [
      { name: `${files} files, one run`, value: time, unit: 's' },
      { name: `${files} files, the worker's peak memory`, value: peakMiB, unit: 'MiB' },
    ],
  };
}

export const sweepMemory: Benchmark = {
  title: 'Sweep local orphans into the fail-safe',
  run: () =>
    Rig.use(async (rig) => {
      const few = await sweep(rig, FEW);
      const many = await sweep(rig, MANY);
      return [
        ...few.figures,
        ...many.figures,
        { name: 'ratio of memory', value: many.peakMiB / few.peakMiB, unit: 'x', target: { atMost: 1.2 } },
      ];
    }),
};
