import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { flushDisks, medians, seconds, type Benchmark } from './support/measure.js';
import { Rig } from './support/rig.js';
import { createSmallTable, loadManyFiles, writeCopies } from './support/tables.js';

const FILES = 20_000;

export const deleteLocal: Benchmark = {
  title: `Expire and delete ${FILES} local files`,
  run: () =>
    Rig.use(async (rig) => {
      await createSmallTable(rig, 't');
      let content: Uint8Array;
      const { ours, rm } = await medians({
        ours: async () => {
          const load = await loadManyFiles(rig, 't', FILES);
          content = load.content;
          await rig.restartWorker();
          await rig.client.query('checkpoint');
          flushDisks();
          const time = await seconds(async () => {
            await rig.value('select metastore.expire_snapshot_on_ids($1)', load.snapshotId);
            assert.equal((await rig.run('delete_expired_files()')).files, FILES);
          });
          assert(!existsSync(load.directory));
          return time;
        },
        rm: async () => {
          const directory = join(rig.dir, 'baseline');
          const input = writeCopies(directory, content, FILES).join('\0');
          flushDisks();
          const time = await seconds(() => execFileSync('xargs', ['-0', '-P8', 'rm'], { input }));
          assert.deepEqual(readdirSync(directory), []);
          return time;
        },
      });
      return [
        { name: 'pg-metastore, from the first call until wait() returns', value: ours, unit: 's' },
        { name: 'xargs -P8 rm', value: rm, unit: 's' },
        { name: 'ratio', value: ours / rm, unit: 'x', target: { atMost: 1.5 } },
        { name: "the worker's peak memory", value: await rig.workerPeakMiB(), unit: 'MiB' },
      ];
    }),
};
