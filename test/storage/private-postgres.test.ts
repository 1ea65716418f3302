import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test } from '@jest/globals';
import pg from 'pg';
import { startPostgres } from '../../src/local/postgres.js';

// Like a home directory, this one is closed to other users.
const home = await mkdtemp(join(tmpdir(), 'pg-metastore-home-'));
const dataDir = join(home, 'my data');
afterAll(() => rm(home, { recursive: true }));

async function query(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

test('a private server asks for its password and keeps its data', async () => {
  const first = await startPostgres({ dataDir });
  await query(first.url(), 'create table kept as select 7 as n');
  await expect(query(first.url().replace(/:\w+@/, ':wrong@'), 'select')).rejects.toMatchObject({
    code: '28P01',
  });
  await expect(startPostgres({ dataDir })).rejects.toMatchObject({
    detail: expect.stringContaining(dataDir),
  });
  await first.stop();

  const second = await startPostgres({ dataDir });
  await second.restart();
  expect(await query(second.url(), 'table kept')).toEqual([{ n: 7 }]);
  await second.stop();
});

test('the server stops when its owner is killed', async () => {
  const script = `const { startPostgres } = await import('./src/local/postgres.ts');
    console.log((await startPostgres({ dataDir: process.argv[1] })).url());`;
  const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script, dataDir]);
  const url = String(await once(owner.stdout, 'data')).trim();
  await query(url, 'select');
  owner.kill('SIGKILL');
  while (existsSync(join(dataDir, 'cluster', 'postmaster.pid'))) await sleep(20);
  await expect(query(url, 'select')).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});
