import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterEach, expect, test } from '@jest/globals';
import { asSuperuser, connect, uniqueName } from '../support/catalog.js';
import { createLake, describeOnBothStorages, psql, sqlError } from '../support/lake.js';
import { postgresUrl, psqlPath } from '../support/servers.js';

async function dump(url) {
  const program = join(dirname(psqlPath()), 'pg_dump');
  return (await promisify(execFile)(program, [url], { maxBuffer: 64 * 1024 * 1024 })).stdout;
}

describeOnBothStorages('a catalog restored from a backup', (on) => {
  let lake;
  let restored;
  const database = uniqueName('restored');
  afterEach(async () => {
    await restored?.close();
    await lake.close();
    await asSuperuser((server) => server.rows(`drop database if exists ${database} with (force)`));
  });

  async function restore(backup) {
    await lake.worker.stop();
    await asSuperuser((server) => server.rows(`create database ${database}`));
    await psql(postgresUrl(database), backup);
    await lake.startWorker({ url: postgresUrl(database) });
    restored = await connect(postgresUrl(database));
  }

  test('does no work on the storage until it is adopted', async () => {
    lake = await createLake({ on });
    const { table, oldKeys } = await lake.tableWithHistory();
    const [yesterday, backup] = [await lake.storedKeys(table), await dump(lake.url)];
    await lake.call(`set_option('fail_safe_days', '0')`);
    await lake.run('vacuum_table($1, 0)', [table]);
    await lake.load(table, 4);
    const todaysKeys = (await lake.storedKeys(table)).filter((key) => !yesterday.includes(key));
    await restore(backup);

    const before = await lake.root.keys();
    for (const call of [
      'vacuum_table($1, 0)',
      'remove_orphan_files($1, now())',
      `copy_table($1, 'select 5 as id')`,
    ]) {
      await expect(restored.run(call, [table])).rejects.toMatchObject(
        sqlError('55000', { hint: expect.stringContaining('adopt_storage') }),
      );
    }
    expect(await lake.root.keys()).toEqual(before);

    expect(await restored.run(`adopt_storage('lake')`)).toMatchObject({ missing_files: 1, newer_files: 1 });
    expect(await restored.rows('select outcome, uri from metastore.job_files() order by 1')).toEqual([
      { outcome: 'missing', uri: lake.root.uri + oldKeys[0] },
      { outcome: 'newer', uri: lake.root.uri + todaysKeys[0] },
    ]);
    await restored.run(`copy_table($1, 'select 5 as id')`, [table]);
    expect(await lake.rowsOf(todaysKeys)).toEqual([{ id: 4 }]);
  });

  // The rest is decided in the catalog, whatever the storage.
  if (on !== 'disk') return;

  test('lists the files in the fail-safe that it does not know', async () => {
    lake = await createLake({ on });
    const [earlier, later] = [await lake.tableWithHistory(), await lake.tableWithHistory()];
    await lake.run('vacuum_table($1, 0)', [earlier.table]);
    const [known, backup] = [await lake.heldKeys(), await dump(lake.url)];
    await lake.run('vacuum_table($1, 0)', [later.table]);
    const unknown = (await lake.heldKeys()).filter((key) => !known.includes(key));
    await restore(backup);

    expect(await restored.run(`adopt_storage('lake')`)).toMatchObject({ stranded_files: 1, newer_files: 0 });
    expect(await restored.rows('select outcome, uri from metastore.job_files() order by 1')).toEqual([
      { outcome: 'missing', uri: lake.root.uri + later.oldKeys[0] },
      { outcome: 'stranded', uri: lake.root.uri + unknown[0] },
    ]);
  });

  test('lists and keeps the files of a job that was running during the backup', async () => {
    lake = await createLake({ on });
    const table = await lake.table();
    const hold = await lake.worker.holdAt('written');
    const load = await lake.call(`copy_table($1, 'select 1 as id')`, [table]);
    await hold.reached;
    const backup = await dump(lake.url);
    await hold.release();
    await lake.call('wait()');
    const committed = await lake.snapshotKeys(table);
    await restore(backup);

    expect(await restored.run(`adopt_storage('lake')`)).toMatchObject({ newer_files: 1 });
    await restored.rows('select metastore_private.retire_worker($1)', [lake.worker.id]);
    await restored.call('wait($1)', [load]);
    expect(await lake.storedKeys(table)).toEqual(expect.arrayContaining(committed));
  });
});
