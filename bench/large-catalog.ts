import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { flushDisks, medians, seconds, type Benchmark } from './support/measure.js';
import { Rig } from './support/rig.js';
import { createSmallTable, expireAndDelete, loadManyFiles, registerManyFiles } from './support/tables.js';

const FILES = 100;
const OTHER_TABLES = 100;
const [FEW, MANY] = [10_000, 1_000_000];
/** More than elsewhere, because each time is short. */
const SAMPLES = 15;

export const largeCatalog: Benchmark = {
  title: `Expire and delete ${FILES} files, beside ${OTHER_TABLES} other tables (medians of ${SAMPLES})`,
  run: () =>
    Rig.use((small) =>
      Rig.use(async (large) => {
        await fillCatalog(small, FEW);
        await fillCatalog(large, MANY);
        const { few, many } = await medians(
          { few: () => deleteSome(small), many: () => deleteSome(large) },
          SAMPLES,
        );
        return [
          { name: `they hold ${FEW} files`, value: few * 1000, unit: 'ms' },
          { name: `they hold ${MANY} files`, value: many * 1000, unit: 'ms' },
          { name: 'ratio', value: many / few, unit: 'x', target: { atMost: 2 } },
        ];
      }),
    ),
};

async function fillCatalog(rig: Rig, files: number): Promise<void> {
  await createSmallTable(rig, 't');
  for (let index = 0; index < OTHER_TABLES; index++) {
    await createSmallTable(rig, `other_${index}`);
    await registerManyFiles(rig, `other_${index}`, files / OTHER_TABLES);
  }
  await rig.settle();
}

async function deleteSome(rig: Rig): Promise<number> {
  const load = await loadManyFiles(rig, 't', FILES);
  flushDisks();
  const time = await seconds(async () => assert.equal(await expireAndDelete(rig, load.snapshotId), FILES));
  assert(!existsSync(load.directory));
  return time;
}
