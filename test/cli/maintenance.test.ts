import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createLake } from '../support/lake.js';
import { cliFor } from './run-cli.js';

let lake, cli;
beforeAll(async () => {
  lake = await createLake();
  cli = cliFor(lake.url);
  await lake.call(`set_option('min-input-files', '2')`);
});
afterAll(() => lake.close());

async function withSmallFiles() {
  const table = await lake.table();
  for (const id of [1, 2]) await lake.load(table, id);
  return table;
}

test('maintain prints each action with its reason', async () => {
  const table = await withSmallFiles();
  const planned = await cli.succeed('maintain', table, '--dry-run');
  expect(planned).toMatch(/^rewrite_data_files +would run +Small files in one partition: 2;/);
  expect(planned).toMatch(/\nrewrite_manifests +skipped +The table is not published\.\n/);
  expect(await cli.succeed('maintain', table, '--actions', 'expire_snapshots, rewrite_manifests')).toMatch(
    /^rewrite_data_files +skipped +It was not asked for\.\n(.*\n){4}Nothing was due\.\n$/,
  );
  expect(await lake.snapshotKeys(table)).toHaveLength(2);
  expect(await cli.succeed('maintain')).toMatch(/^rewrite_data_files +ran +Due in 1 of 1 table\./);
  expect(await lake.snapshotKeys(table)).toHaveLength(1);
});

test('a flipped byte fails maintain and a deep verify, which both say where', async () => {
  const table = await withSmallFiles();
  const [key] = await lake.snapshotKeys(table);
  await lake.root.put(
    key,
    (await lake.root.get(key)).map((byte, index) => (index === 20 ? byte ^ 1 : byte)),
  );
  expect(await cli.run('maintain', table)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^rewrite_data_files +failed .* Job \d+: /),
  });
  expect(await cli.succeed('verify', table)).toMatch(/^Checked 2 files .* and found nothing wrong\.\n$/);
  expect(await cli.run('verify', table, '--deep')).toEqual({
    status: 1,
    stdout: expect.stringMatching(`found 1 problem:[^]* damaged +${lake.root.uri}${key} +Its CRC-32`),
    stderr: expect.stringContaining('verify found 1 problem [58030]'),
  });
  expect(JSON.parse((await cli.run('verify', '--deep', '--json')).stdout)).toMatchObject({
    problems: 1,
    findings: [{ table_name: table, outcome: 'damaged' }],
  });
});

test('a load that is retried with its key loads once', async () => {
  const table = await lake.table();
  const path = await lake.inbox('select 1 as id');
  expect(await cli.succeed('load', table, path, '--load-key', 'mon')).toMatch(/^Loaded 1 row/);
  expect(await cli.succeed('load', table, '--query', 'select 2 as id', '--load-key', 'mon')).toMatch(
    /^Nothing was loaded: load_key 'mon' was already used/,
  );
  expect(await lake.ids(table)).toEqual([1]);
});
