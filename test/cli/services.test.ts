import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { createCatalog } from '../support/catalog.js';
import { postgresUrl } from '../support/servers.js';
import { cliFor, runCli } from './run-cli.js';

let catalog, cli;

beforeEach(async () => {
  catalog = await createCatalog();
  cli = cliFor(catalog.url);
});
afterEach(() => catalog.close());

const queueJob = () =>
  catalog.value('select metastore.add_storage($1, $2, $3)', [
    'lake',
    `${catalog.dir}/lake/`,
    `${catalog.dir}/lake/tmp/`,
  ]);
const stateOf = (id) => catalog.value('select state from metastore.jobs where job_id = $1', [id]);

test('a database without the catalog asks for migrate, which connects through PG* too', async () => {
  const database = `cli_empty_${process.pid}`;
  await catalog.rows(`create database ${database}`);
  const url = new URL(postgresUrl(database));
  const env = {
    PGHOST: url.hostname,
    PGPORT: url.port,
    PGUSER: url.username,
    PGPASSWORD: url.password,
    PGDATABASE: database,
  };
  try {
    expect(await runCli(['jobs'], { env })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('pg-metastore migrate'),
    });
    expect(await runCli(['migrate'], { env })).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Applied'),
    });
    expect(await cliFor(url.href).json('migrate')).toMatchObject({ applied: [], reloaded_functions: false });
    expect(await cliFor(url.href).json('jobs')).toEqual([]);
  } finally {
    await catalog.rows(`drop database ${database} with (force)`);
  }
});

test('worker --once drains the queue and exits', async () => {
  const id = await queueJob();
  await cli.succeed('worker', '--once', '--concurrency', '1');
  expect(await stateOf(id)).toBe('done');
});

test('a worker runs jobs until SIGTERM', async () => {
  const id = await queueJob();
  const worker = cli.start('worker');
  try {
    expect((await cli.json('jobs', `${id}`, '--wait')).job.state).toBe('done');
  } finally {
    worker.child.kill('SIGTERM');
  }
  expect((await worker.finished).status).toBe(0);
});

test('jobs --cancel stops a queued job, and waiting for it fails', async () => {
  const id = await queueJob();
  expect(await cli.json('jobs', `${id}`)).toMatchObject({ job: { state: 'queued' }, files: [] });
  await cli.succeed('jobs', `${id}`, '--cancel');
  expect(await stateOf(id)).toBe('cancelled');
  expect((await cli.run('jobs', `${id}`, '--wait')).status).toBe(1);
});
