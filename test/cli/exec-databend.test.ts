import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createLake } from '../support/lake.js';
import { cliFor } from './run-cli.js';
import { exec, resultsOf, succeed, tablesIn } from './run-exec.js';

let lake;

beforeAll(async () => {
  lake = await createLake();
});
afterAll(() => lake.close());

const sizeOf = async (key) => String((await lake.root.get(key)).length);
const jobCount = () => lake.value('select count(*) from metastore.jobs');
const setting = (name) =>
  lake.value('select value from metastore.settings where name = $1 and table_name is null', [name]);

test('VACUUM TABLE lists, sums and removes, from a script saved on Windows', async () => {
  const {
    table,
    oldKeys: [key],
  } = await lake.tableWithHistory();
  const bytes = await sizeOf(key);
  const script = [
    `\ufeffVACUUM TABLE ${table};`,
    `vacuum table default.${table} retain 0 hours dry run; -- look first`,
    `Vacuum Table \`default\`."${table}" Retain 0 Hours Dry Run Summary;`,
    `VACUUM TABLE ${table} RETAIN 0 HOURS;`,
  ];
  const stdout = await succeed(lake, Buffer.from(script.join('\r\n'), 'utf16le'));
  expect(stdout).toMatch(/^No file was removed[^]*\nRemoved 1 file/);
  expect(tablesIn(stdout)).toEqual([
    [
      ['file', 'file_size'],
      [lake.root.uri + key, bytes],
    ],
    [
      ['total_files', 'total_size'],
      ['1', bytes],
    ],
  ]);
  expect(await lake.storedKeys(table)).not.toContain(key);
  expect(await lake.ids(table)).toEqual([3]);
});

test('UNDROP TABLE brings one table back, and VACUUM DROP TABLE deletes the other', async () => {
  const odd = `it's "a.b"; $1 --`;
  const oddInSql = `"${odd.replaceAll('"', '""')}"`;
  const kept = await lake.table();
  await lake.load(kept, 1);
  await lake.call('rename_table($1, $2)', [kept, oddInSql]);
  const { table } = await lake.tableWithHistory();
  const keys = await lake.storedKeys(table);
  const sizes = await Promise.all(keys.map(sizeOf));
  await lake.call('remove_table($1)', [oddInSql]);
  await lake.call('remove_table($1)', [table]);

  const [files, summary] = tablesIn(
    await succeed(
      lake,
      `UNDROP TABLE \`${odd}\`;
      VACUUM DROP TABLE;
      VACUUM DROP TABLE FROM default RETAIN 0 HOURS DRY RUN;
      VACUUM DROP TABLE RETAIN 0 HOURS DRY RUN SUMMARY;
      VACUUM DROP TABLE FROM default RETAIN 0 HOURS LIMIT 1`,
    ),
  );
  expect(files[0]).toEqual(['table', 'file', 'file_size']);
  expect(files.slice(1).sort()).toEqual(keys.map((key, index) => [table, lake.root.uri + key, sizes[index]]));
  expect(summary).toEqual([
    ['table', 'total_files', 'total_size'],
    [table, '2', String(Number(sizes[0]) + Number(sizes[1]))],
  ]);
  expect(await lake.storedKeys(table)).toHaveLength(1);
  expect(await lake.ids(oddInSql)).toEqual([1]);
});

test('VACUUM TEMPORARY FILES keeps three days, as in Databend', async () => {
  const results = await resultsOf(
    lake,
    'VACUUM TEMPORARY FILES LIMIT 5; VACUUM TEMPORARY FILES RETAIN 0 SECONDS',
  );
  expect(await Promise.all(results.map(({ job_id }) => lake.job(job_id)))).toMatchObject([
    { kind: 'vacuum_temporary_files', state: 'done', arguments: { retain_hours: 72, file_limit: 5 } },
    { kind: 'vacuum_temporary_files', state: 'done', arguments: { retain_hours: 0 } },
  ]);
});

test('PURGE stays behind the retention and behind its BEFORE', async () => {
  const table = await lake.table();
  const loads = [];
  for (const id of [1, 2, 3, 4, 5]) loads.push(await lake.load(table, id));
  const fourthTime = await lake.value(
    'select snapshot_time::text from metastore.snapshots where snapshot_id = $1',
    [loads[3]],
  );
  const purge = `OPTIMIZE TABLE ${table} PURGE`;
  const results = await resultsOf(
    lake,
    `${purge};
     ${purge} BEFORE (SNAPSHOT => ${loads[4]});
     ${purge} BEFORE (TIMESTAMP => '2999-01-01');
     SET GLOBAL data_retention_time_in_days = 0;
     ${purge} BEFORE (SNAPSHOT => '${loads[1]}');
     ${purge} BEFORE (TIMESTAMP => '${fourthTime}'::TIMESTAMP);
     ${purge};
     SET GLOBAL data_retention_time_in_days = 1`,
  );
  // The table's creation is a snapshot too.
  expect(results.flatMap(({ snapshots }) => snapshots ?? [])).toEqual([0, 0, 0, 2, 1, 1]);
  expect(await lake.ids(table, loads[3])).toEqual([1, 2, 3, 4]);
  await expect(lake.ids(table, loads[2])).rejects.toMatchObject({ code: '55000' });
  await expect(
    lake.value('select metastore_private.purge_cutoff($1, 999999, null)', [table]),
  ).rejects.toMatchObject({ code: '22023' });
});

test('SET GLOBAL and SHOW SETTINGS, as an argument that starts with a comment', async () => {
  const stdout = await cliFor(lake.url).succeed(
    'exec',
    `-- tune\nSET GLOBAL partial-progress.max-commits = 4; SHOW SETTINGS LIKE 'PARTIAL%commits'; SHOW SETTINGS`,
  );
  const [matching, all] = tablesIn(stdout);
  expect(matching).toEqual([
    ['name', 'value', 'default', 'description'],
    ['partial-progress.max-commits', '4', '10', expect.any(String)],
  ]);
  expect(all.map(([name]) => name)).toContain('fail_safe_days');
});

test.each([
  [
    'VACUUM TABEL t',
    2,
    /^ERROR: {2}line 3, column 8: expected TABLE, DROP or TEMPORARY, found "TABEL" \[42601]\nLINE 3: VACUUM TABEL t\n {15}\^\n$/,
  ],
  [
    'SET GLOBAL fail_safe_dais = 1',
    1,
    /^ERROR: {2}line 3, column 1: unknown setting[^]*Did you mean[^]*0 of 3/,
  ],
  ["OPTIMIZE TABLE t PURGE BEFORE (TIMESTAMP => '01/02/2025')", 1, /line 3, .*\[22007]/],
])('nothing runs in a script that ends in %s', async (last, status, message) => {
  const jobs = await jobCount();
  const outcome = await exec(lake, `SET GLOBAL fail_safe_days = 1;\nVACUUM TEMPORARY FILES;\n${last}`);
  expect(outcome).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
  expect([await setting('fail_safe_days'), await jobCount()]).toEqual(['7', jobs]);
});

test('a script stops at its first failure', async () => {
  const outcome = await exec(
    lake,
    'SET GLOBAL min-input-files = 6;\nVACUUM TABLE missing;\nSET GLOBAL min-input-files = 7',
  );
  expect(outcome).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/line 2, .*\[42P01][^]*1 of 3 statements completed/),
  });
  expect(await setting('min-input-files')).toBe('6');
});

test('a script runs to its end when the reader has gone', async () => {
  const { child, finished } = cliFor(lake.url).start(
    'exec',
    'SHOW SETTINGS; SHOW SETTINGS; SET GLOBAL min-input-files = 8',
  );
  child.stdout.destroy();
  expect((await finished).status).toBe(0);
  expect(await setting('min-input-files')).toBe('8');
});

test('a mistaken option and an overlong statement are wrong usage', async () => {
  const outcomes = await Promise.all([
    exec(lake, 'VACUUM DROP TABLE', '--dry-run'),
    exec(lake, '', 'VACUUM DROP TABLE', '--dry-run'),
    exec(lake, `VACUUM TABLE ${'t'.repeat(70_000)}`),
  ]);
  expect(outcomes).toEqual(
    ['unknown option', 'too many arguments', '[54000]'].map((text) => ({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(text),
    })),
  );
});
