import { mkdirSync } from 'node:fs';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { Metastore, MetastoreError } from '../../src/index.js';
import { createCatalog } from '../support/catalog.js';
import { writeParquet } from '../support/parquet.js';

let catalog, metastore, notices;

beforeEach(async () => {
  catalog = await createCatalog();
  notices = [];
  metastore = await Metastore.connect({
    connectionString: catalog.url,
    onNotice: (notice) => notices.push(notice),
  });
});
afterEach(async () => {
  await metastore.close();
  await catalog.close();
});

const addLake = () => metastore.addStorage('lake', `${catalog.dir}/lake/`, `${catalog.dir}/lake/tmp/`);

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

test('builds a table, loads it, expires a load and deletes its file', async () => {
  await catalog.startWorker();
  await (await addLake()).wait();
  mkdirSync(`${catalog.dir}/lake/inbox`);
  await writeParquet(`${catalog.dir}/lake/inbox/a.parquet`, 'select * from range(3) t(n)');
  await metastore.addSchema('shop');
  await metastore.addFolder('inbox', 'lake', '/inbox');
  await metastore.addTable('shop.sales', 'lake', `${catalog.dir}/lake/inbox/a.parquet`);
  const first = await (await metastore.addFiles('shop.sales', 'inbox/a.parquet')).wait();
  const copy = await metastore.copyTable('shop.sales', 'select 7::bigint n', {
    parquet: { compression: 'zstd' },
  });
  await copy.wait();
  const counts = async (options?) =>
    (await collect(metastore.files('shop.sales', options))).map((file) => file.record_count).sort();
  expect(await counts()).toEqual([1, 3]);
  expect(await counts({ snapshotId: first.snapshot_id })).toEqual([3]);

  const everything = await metastore.expireSnapshotOnTime({ from: new Date(0), table: 'shop.sales' });
  expect(await everything.wait()).toMatchObject({ rows: 4, tables: [{ table_name: 'shop.sales', rows: 4 }] });
  expect(await counts()).toEqual([]);
  await (await metastore.undo(everything.id)).wait();

  await metastore.expireSnapshotOnIds([first.snapshot_id]);
  expect(notices.at(-1)).toMatchObject({ severity: 'NOTICE' });
  const deletion = await metastore.deleteExpiredFiles();
  expect(await collect(deletion.files())).toMatchObject([{ outcome: 'deleted', bytes: first.bytes }]);
  expect(await counts()).toEqual([1]);
  expect(await collect(metastore.jobs({ limit: 1 }))).toMatchObject([{ job_id: deletion.id, state: 'done' }]);
  expect(await collect(metastore.snapshots({ table: 'shop.sales' }))).toContainEqual(
    expect.objectContaining({ snapshot_id: first.snapshot_id, state: 'expired' }),
  );
});

test('a wait times out while paused, and reports progress after resuming', async () => {
  await catalog.startWorker();
  await metastore.pause();
  const job = await addLake();
  await expect(job.wait({ timeout: 50 })).rejects.toMatchObject({
    code: '55000',
    message: expect.stringContaining('timed out'),
  });
  const states = [];
  const waiting = job.wait({ onProgress: ({ state }) => states.push(state) });
  await metastore.resume();
  await waiting;
  expect(states.length).toBeGreaterThan(1);
  expect(states.at(-1)).toBe('done');
});

test('a job can be cancelled while it is being waited for', async () => {
  const job = await addLake();
  const outcome = job.wait().catch((error) => error);
  await job.cancel();
  expect(await outcome).toBeInstanceOf(MetastoreError);
  expect((await job.info()).state).toBe('cancelled');
});

test('waiting for an uncommitted job fails instead of hanging, and a rollback leaves no job', async () => {
  await metastore.sql('begin');
  const job = await addLake();
  await expect(job.wait()).rejects.toMatchObject({ code: '55000' });
  await metastore.sql('rollback');
  await expect(job.info()).rejects.toMatchObject({ code: '42704' });
});

test('errors keep their SQLSTATE, detail and hint', async () => {
  const error = await metastore.expireSnapshotOnTime({ to: '01/02/2025' }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(MetastoreError);
  expect(error).toMatchObject({
    code: '22007',
    detail: expect.stringContaining('01/02/2025'),
    hint: expect.any(String),
  });
});

test.each([
  ['a misspelt option', () => metastore.deleteExpiredFiles({ dry_run: true })],
  ['a flag in place of options', () => metastore.expireSnapshotOnIds([], true)],
  ['an invalid Date', () => metastore.expireSnapshotOnTime({ from: new Date(NaN), to: new Date() })],
  ['no bound', () => metastore.expireSnapshotOnTime({})],
])('%s removes nothing', async (_, call) => {
  await expect(call()).rejects.toBeInstanceOf(MetastoreError);
  expect(await collect(metastore.jobs())).toEqual([]);
});

test('a stream spans batches, allows other calls, and closes its cursor when abandoned', async () => {
  await metastore.sql(
    "select metastore.expire_snapshot_on_time('', '2000-01-01') from generate_series(1, 2001)",
  );
  expect(new Set((await collect(metastore.jobs())).map((job) => job.job_id)).size).toBe(2001);
  const cursors = () => metastore.sql("select name from pg_cursors where name <> ''");
  for await (const job of metastore.jobs()) {
    expect(job.state).toBe('done');
    expect(await cursors()).toHaveLength(1);
    break;
  }
  expect(await cursors()).toEqual([]);
});

test('a lost connection is an error, not a crash', async () => {
  const [{ pid }] = await metastore.sql('select pg_backend_pid() as pid');
  await catalog.rows('select pg_terminate_backend($1, 5000)', [pid]);
  await expect(metastore.sql('select 1')).rejects.toBeInstanceOf(MetastoreError);
});

test('a wait fails when no worker is running, and the job stays queued', async () => {
  const job = await addLake();
  expect(notices).toContainEqual(expect.objectContaining({ severity: 'WARNING' }));
  await expect(job.wait()).rejects.toMatchObject({ code: '55000', message: 'no worker is running' });
  expect((await job.info()).state).toBe('queued');
});
