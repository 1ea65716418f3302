import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createCatalog } from '../support/catalog.js';
import { writeParquet } from '../support/parquet.js';
import { cliFor, runCli } from './run-cli.js';

let catalog, cli;

beforeAll(async () => {
  catalog = await createCatalog();
  cli = cliFor(catalog.url);
  await catalog.startWorker();
  await catalog.rows('select metastore.add_storage($1, $2, $3)', [
    'lake',
    `${catalog.dir}/lake/`,
    `${catalog.dir}/lake/tmp/`,
  ]);
  await catalog.rows('create table source as select n::bigint from generate_series(1, 10) n');
  for (const table of ['sales', 'aged', 'files']) {
    await catalog.rows("select metastore.add_table($1, 'lake', 'public.source')", [table]);
  }
  await catalog.rows('select metastore.wait()');
});
afterAll(() => catalog.close());

const csv = (sql, ...args) => cli.succeed('query', sql, '--format', 'csv', ...args);

test('load, expire, undo, expire again and delete', async () => {
  const kept = await cli.json('load', 'sales', '--query', 'select * from source where n <= 3');
  const unwanted = await cli.json('load', 'sales', '--query', 'select * from source where n > 3');
  expect(unwanted).toMatchObject({ rows: 7, files: 1 });
  expect(await csv('select count(*) n from sales', '--snapshot', `${kept.snapshot_id}`)).toBe('n\n3\n');

  const ids = ['--ids', `${unwanted.snapshot_id}`];
  expect(await cli.succeed('expire', ...ids, '--dry-run')).toContain(
    'Would expire 1 snapshot: 7 rows in 1 file',
  );
  const expiry = await cli.run('expire', ...ids);
  expect(expiry.stdout).toContain('Expired 1 snapshot: 7 rows');
  expect(expiry.stderr).toContain('NOTICE:');
  expect(await csv('select count(*) n from sales')).toBe('n\n3\n');

  expect(await cli.succeed('undo', /undo (\d+)/.exec(expiry.stdout)[1])).toContain('restoring 1 file');
  expect(await csv('select count(*) n from sales')).toBe('n\n10\n');

  const again = await cli.json('expire', ...ids);
  const plan = await cli.json('delete-expired', '--table', 'sales', '--dry-run');
  const { job, files } = await cli.json('jobs', `${plan.job_id}`);
  expect(job).toMatchObject({ kind: 'delete_expired_files', state: 'done' });
  const paths = files.map(({ uri }) => uri.replace('file://', ''));
  expect(paths.map(existsSync)).toEqual([true]);
  expect(await cli.succeed('delete-expired')).toContain('Deleted 1 file');
  expect(paths.map(existsSync)).toEqual([false]);

  expect(await cli.run('undo', `${again.job_id}`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('[55000]'),
  });
  expect(await csv('select n from sales order by n')).toBe('n\n1\n2\n3\n');
});

test('a time that snapshots prints selects exactly that snapshot', async () => {
  await cli.succeed('load', 'aged', '--query', 'select 1::bigint n');
  await cli.succeed('load', 'aged', '--query', 'select * from source');
  const [{ snapshot_time: time }, ...rest] = await cli.json('snapshots', 'aged', '--limit', '1');
  expect(rest).toEqual([]);
  const result = await cli.json('expire', '--table', 'aged', '--from', time, '--to', time);
  expect(result).toMatchObject({ rows: 10, snapshots: 1 });
  expect(await cli.succeed('snapshots', 'main.aged')).toMatch(/ 10 +1 +expired\n/);
});

test('load takes a relative directory, and a bad file fails with its name', async () => {
  mkdirSync(join(catalog.dir, 'new files'));
  await writeParquet(join(catalog.dir, 'new files', 'a.parquet'), 'select * from range(4) t(n)');
  writeFileSync(join(catalog.dir, 'bad.parquet'), 'not Parquet at all');
  const load = (path) => runCli(['load', 'files', path], { ...cli.options, cwd: catalog.dir });
  expect((await load('./new files')).stdout).toContain('Loaded 4 rows in 1 file');

  const failure = await load('./bad.parquet');
  expect(failure).toMatchObject({ status: 1, stdout: '' });
  expect(failure.stderr).toMatch(/ERROR: .*\[22000\]\nDETAIL: .*\nHINT: /s);
  expect(failure.stderr).toContain('bad.parquet');
  expect(failure.stderr).not.toMatch(/^\s+at /m);

  const [failed] = await cli.json('jobs', '--state', 'failed');
  expect(await cli.succeed('jobs', `${failed.job_id}`)).toMatch(/^error_code +22000$/m);
});

test.each([
  [['jobs', '999999'], '42704'],
  [['snapshots', 'nowhere'], '42P01'],
  [['expire', '--to', '01/02/2025'], '22007'],
])('%j fails with %s', async (args, code) => {
  expect(await cli.run(...args)).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining(`[${code}]`),
  });
});

test('query prints exact JSON', async () => {
  const sql = "select 9007199254740993 a, 2 a, true b, [1, 2] l, {'x': ''} s, map {'k': 1} m, null n";
  expect(await cli.json('query', sql)).toEqual([
    { a: '9007199254740993', a_1: 2, b: true, l: [1, 2], s: { x: '' }, m: { k: 1 }, n: null },
  ]);
});

test('a closed pipe ends a query quietly', async () => {
  const query = cli.start('query', 'select * from range(1000000000)', '--format', 'csv');
  await query.printed(/\n1\n/);
  query.child.stdout.destroy();
  expect(await query.finished).toMatchObject({ status: 0, stderr: '' });
});
