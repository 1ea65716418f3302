import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Metastore } from '../../src/index.js';
import { createLake } from '../support/lake.js';

let lake, metastore;

beforeAll(async () => {
  lake = await createLake({ queryPort: true });
  metastore = await Metastore.connect(lake.url);
});
afterAll(async () => {
  await metastore.close();
  await lake.close();
});

const finish = async (submitted) => (await submitted).wait();

test('a partitioned table is loaded once per key, and rewritten by partition', async () => {
  await metastore.sql('create table shape as select n as id, n % 2 as part from generate_series(1, 4) n');
  await finish(metastore.addTable('parted', 'lake', 'shape', { partitionColumns: 'part' }));
  for (const loadKey of ['a', 'b', 'a'])
    await finish(metastore.copyTable('parted', 'table shape', { loadKey }));
  expect(await lake.ids('parted')).toEqual([1, 1, 2, 2, 3, 3, 4, 4]);

  const rewrite = {
    strategy: 'sort',
    sortOrder: 'id desc',
    where: 'part = 1',
    options: { 'rewrite-all': true },
  };
  const planned = await finish(metastore.rewriteDataFiles('parted', { ...rewrite, dryRun: true }));
  expect(planned).toMatchObject({ rewritten_data_files_count: 2, snapshot_id: null });
  expect(await finish(metastore.rewriteDataFiles('parted', rewrite))).toMatchObject({
    added_data_files_count: 1,
  });
  const odd = (await lake.snapshotKeys('parted')).filter((key) => key.includes('part=1/'));
  expect((await lake.rowsOf(odd)).map((row) => row.id)).toEqual([3, 3, 1, 1]);
});

test('a file is loaded once per key', async () => {
  const [table, path] = [await lake.table(), await lake.inbox('select 7 as id')];
  await finish(metastore.addFiles(table, path, { loadKey: 'once' }));
  await finish(metastore.addFiles(table, path, { loadKey: 'once' }));
  expect(await lake.ids(table)).toEqual([7]);
});

test('rows are deleted, and their delete files merged', async () => {
  const table = await lake.table();
  await lake.load(table, 1, 2, 3, 4);
  await expect(metastore.deleteFrom(table, 'true', { dry_run: true })).rejects.toMatchObject({
    code: '22023',
  });
  expect(await finish(metastore.deleteFrom(table, 'true', { dryRun: true }))).toMatchObject({ rows: 4 });
  for (const id of [1, 2]) await finish(metastore.deleteFrom(table, `id = ${id}`));
  const merged = await finish(
    metastore.rewritePositionDeleteFiles(table, { options: { 'rewrite-all': true } }),
  );
  expect(merged).toMatchObject({ rewritten_delete_files_count: 2, added_delete_files_count: 1 });
  expect(await lake.ids(table)).toEqual([3, 4]);
});

test('a view follows column changes', async () => {
  const table = await lake.table();
  await lake.load(table, 1);
  await metastore.sql('create schema reports');
  await metastore.createView(table, { pgSchema: 'reports' });
  await metastore.createView(table, { pgSchema: 'reports', orReplace: true });
  await metastore.addColumn(table, 'kept', 'varchar');
  await metastore.addColumn(table, 'dropped', 'int32');
  await metastore.deleteColumn(table, 'dropped');
  await metastore.changeColumnType(table, 'id', 'int64');
  await metastore.renameColumn(table, 'id', 'key');
  expect(await metastore.sql(`select *, pg_typeof(key)::text as type from reports.${table}`)).toEqual([
    { key: 1, kept: null, type: 'bigint' },
  ]);
});

test('a grant lets a role read and pass the right on, until each is revoked', async () => {
  const table = await lake.table();
  await lake.load(table, 1);
  await metastore.createView(table);
  const [reader, friend] = [await lake.connectAs(), await lake.connectAs()];
  const grant = { privilege: 'SELECT', objectType: 'TABLE', objectName: table, role: reader.role };
  const toFriend = (name) => reader.call(`${name}('SELECT', 'TABLE', $1, $2)`, [table, friend.role]);

  await metastore.mgrant(grant, { withGrantOption: true });
  await toFriend('mgrant');
  await toFriend('mrevoke');
  await metastore.mrevoke(grant, { grantOptionOnly: true });
  await expect(toFriend('mgrant')).rejects.toMatchObject({ code: '42501' });
  expect(await reader.column(`table ${table}`)).toEqual([1]);
  await metastore.mrevoke(grant);
  await expect(reader.column(`table ${table}`)).rejects.toMatchObject({ code: '42501' });
});

test('a schema, a folder and a storage are removed', async () => {
  await metastore.addSchema('spare');
  await finish(metastore.addStorage('spare', `${lake.dir}/spare/`, `${lake.dir}/spare/tmp/`));
  await finish(metastore.addFolder('spare', 'spare', 'inbox'));
  for (const method of ['removeSchema', 'removeFolder', 'removeStorage']) {
    await metastore[method]('spare');
    await expect(metastore[method]('spare')).rejects.toMatchObject({ code: '42704' });
  }
});

test('the catalog reports itself, and is not reset while it has tables', async () => {
  await lake.table();
  expect(await metastore.pgproBuild()).toContain('pg-metastore');
  expect(await metastore.init()).toBe(await lake.call('init()'));
  await expect(metastore.init({ force: true })).rejects.toMatchObject({ code: '55000' });
});
