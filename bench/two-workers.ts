import assert from 'node:assert/strict';
import { startS3Proxy } from '../test/support/s3-proxy.js';
import { medians, seconds, type Benchmark } from './support/measure.js';
import type { Rig } from './support/rig.js';
import { loadManyObjects, useBucket, type Bucket } from './support/s3.js';
import { createSmallTable } from './support/tables.js';

const TABLES = Array.from({ length: 48 }, (_, index) => `t${index}`);
const FILES_PER_TABLE = 20;
const LATENCY_MS = 100;

export const twoWorkers: Benchmark = {
  title: `Delete the expired files of ${TABLES.length} tables on S3, with ${LATENCY_MS} ms added to each request`,
  run: () =>
    useBucket(async (rig, bucket) => {
      const proxy = await startS3Proxy(bucket.options.endpoint);
      await rig.run(`add_storage('s3', $1, null, $2)`, bucket.uri, proxy.options);
      for (const table of TABLES) await createSmallTable(rig, table, 's3');
      const { one, two } = await medians({
        one: () => deleteEverywhere(rig, bucket, proxy.faults),
        two: () => rig.withSecondWorker(() => deleteEverywhere(rig, bucket, proxy.faults)),
      });
      await proxy.close();
      return [
        { name: 'one worker', value: one, unit: 's' },
        { name: 'two workers', value: two, unit: 's' },
        { name: 'ratio of throughput', value: one / two, unit: 'x', target: { atLeast: 1.7 } },
      ];
    }),
};

async function deleteEverywhere(rig: Rig, bucket: Bucket, proxy: { latencyMs: number }): Promise<number> {
  proxy.latencyMs = 0;
  for (const table of TABLES) await loadManyObjects(rig, bucket, table, FILES_PER_TABLE);
  await rig.run(`expire_snapshot_on_time('', now())`);
  await rig.settle();
  proxy.latencyMs = LATENCY_MS;
  const time = await seconds(async () => {
    await rig.value('select metastore.delete_expired_files(name) from unnest($1::text[]) name', TABLES);
    await rig.value('select metastore.wait()');
  });
  assert.deepEqual(await bucket.keys('tables/'), []);
  return time;
}
