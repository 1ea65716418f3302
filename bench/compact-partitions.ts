import assert from 'node:assert/strict';
import { seconds, type Benchmark } from './support/measure.js';
import { Rig } from './support/rig.js';

const FILES_PER_PARTITION = 40;
const [FEW, MANY] = [50, 500];

export const compactPartitions: Benchmark = {
  title: `Compact half of ${MANY * FILES_PER_PARTITION} small files in ${MANY} partitions, against a tenth of that (one run each)`,
  run: () =>
    Rig.use(async (rig) => {
      const few = await loadAndCompact(rig, FEW);
      const many = await loadAndCompact(rig, MANY);
      return [
        { name: `${FEW} partitions`, value: few.time, unit: 's' },
        { name: `${MANY} partitions`, value: many.time, unit: 's' },
        { name: `the worker's peak memory for ${MANY} partitions`, value: many.peakMiB, unit: 'MiB' },
        {
          name: 'ratio of peak memory',
          value: many.peakMiB / few.peakMiB,
          unit: 'x',
          target: { atMost: 1.5 },
        },
      ];
    }),
};

async function loadAndCompact(rig: Rig, partitions: number): Promise<{ time: number; peakMiB: number }> {
  const table = `t${partitions}`;
  await rig.client.query(`create view ${table}_rows as
    select n % ${partitions} as part, n as id, md5(n::text) as note from generate_series(1, ${partitions * 120}) n`);
  await rig.run(`add_table($1, 'lake', $2, 'part')`, table, `${table}_rows`);
  for (let load = 0; load < FILES_PER_PARTITION; load++) {
    await rig.run('copy_table($1, $2)', table, `table ${table}_rows`);
  }
  await rig.restartWorker();
  const limit = (partitions * FILES_PER_PARTITION) / 2;
  const time = await seconds(async () => {
    const result = await rig.run('rewrite_data_files($1, options => $2)', table, {
      'max-files-to-rewrite': limit,
    });
    assert.equal(result.rewritten_data_files_count, limit);
  });
  return { time, peakMiB: await rig.workerPeakMiB() };
}
