import assert from 'node:assert/strict';
import { startPyIceberg } from '../test/support/pyiceberg.js';
import { median, seconds, type Benchmark, type Figure } from './support/measure.js';
import { Rig } from './support/rig.js';
import { createSmallTable, loadManyFiles } from './support/tables.js';

const [FEW_FILES, MANY_FILES] = [1000, 100_000];
const SMALL_LOADS = 200;
/** More than elsewhere, because each time is short. */
const SAMPLES = 15;

export const iceberg: Benchmark = {
  title: `Publish as Iceberg (medians of ${SAMPLES})`,
  run: async () => [...(await Rig.use(publishOneMoreLoad)), ...(await Rig.use(mergeManifests))],
};

async function publishOneMoreLoad(rig: Rig): Promise<Figure[]> {
  const few = await measurePublishing(rig, 'few', FEW_FILES);
  const many = await measurePublishing(rig, 'many', MANY_FILES);
  return [
    { name: `the first publication of ${MANY_FILES} files`, value: many.first, unit: 's' },
    { name: `publishing one more load, at ${FEW_FILES} files`, value: few.next * 1000, unit: 'ms' },
    { name: `publishing one more load, at ${MANY_FILES} files`, value: many.next * 1000, unit: 'ms' },
    { name: 'ratio', value: many.next / few.next, unit: 'x', target: { atMost: 2 } },
    { name: "the worker's peak memory", value: await rig.workerPeakMiB(), unit: 'MiB' },
  ];
}

async function measurePublishing(
  rig: Rig,
  table: string,
  files: number,
): Promise<{ first: number; next: number }> {
  await createSmallTable(rig, table);
  await loadManyFiles(rig, table, files);
  const first = await seconds(() => rig.run('publish_iceberg($1)', table));
  // Or autovacuum would do it during the measurement.
  await rig.client.query('vacuum analyze');
  await rig.client.query('checkpoint');

  const next = await medianOf(async () => {
    const { snapshot_id: snapshotId } = await rig.run(`copy_table($1, 'table sample')`, table);
    assert.equal(
      await rig.value('select max(snapshot_id) from metastore_private.iceberg_snapshot'),
      snapshotId,
    );
    return rig.value(
      `select extract(epoch from finished_at - started_at)::float8 from metastore_private.job
       where kind = 'publish' order by job_id desc limit 1`,
    );
  });
  return { first, next };
}

async function mergeManifests(rig: Rig): Promise<Figure[]> {
  await createSmallTable(rig, 't');
  await rig.run(`publish_iceberg('t')`);
  for (let load = 0; load < SMALL_LOADS; load++) await rig.run(`copy_table('t', 'table sample')`);

  const before = await planningTime(rig);
  const merge = await seconds(async () => {
    const result = await rig.run(`rewrite_manifests('t')`);
    assert.deepEqual([result.rewritten_manifests_count, result.added_manifests_count], [SMALL_LOADS, 1]);
  });
  const after = await planningTime(rig);

  const merging: Figure = { name: `merging ${SMALL_LOADS} manifests into one`, value: merge, unit: 's' };
  if (before === undefined || after === undefined) {
    console.log("  SKIPPED PyIceberg's planning: set PYICEBERG_PYTHON to a Python that has it.");
    return [merging];
  }
  return [
    merging,
    { name: 'PyIceberg plans a scan, before', value: before * 1000, unit: 'ms' },
    { name: 'PyIceberg plans a scan, after', value: after * 1000, unit: 'ms' },
    { name: 'speed-up', value: before / after, unit: 'x' },
  ];
}

async function planningTime(rig: Rig): Promise<number | undefined> {
  const python = process.env.PYICEBERG_PYTHON;
  if (!python) return undefined;
  const reader = startPyIceberg(python, rig.url);
  try {
    return await medianOf(async () => {
      const plan = await reader.ask('t', { plan_only: true });
      assert.equal(plan.files, SMALL_LOADS);
      return plan.seconds;
    });
  } finally {
    await reader.stop();
  }
}

async function medianOf(measure: () => Promise<number>): Promise<number> {
  const values: number[] = [];
  while (values.length < SAMPLES) values.push(await measure());
  return median(values);
}
