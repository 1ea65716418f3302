import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createLake } from '../support/lake.js';
import { describeS3 } from '../support/servers.js';
import { exec, resultsOf, succeed, tablesIn } from './run-exec.js';

let lake;

beforeAll(async () => {
  lake = await createLake();
});
afterAll(() => lake.close());

const LATER = "TIMESTAMP '2999-01-01 00:00:00.000'";
const asRecord = ([header, row]) =>
  Object.fromEntries(header.map((name, index) => [name, Number(row[index])]));

test('rewrite_data_files takes eight options, and its comment stays on the job', async () => {
  const table = await lake.table();
  for (const id of [1, 2, 3]) await lake.load(table, id);
  const bytes = Number(await lake.value('select sum(file_size_bytes) from metastore.files($1)', [table]));
  const comment = `{"app": "nightly's", "run": 12345678901234567890, "dry_run": true}`;
  const call = (
    more,
  ) => `CALL lakehouse.system.rewrite_data_files(table => 'main.${table}', ${more}options => map(
    'target-file-size-bytes', '536870912', 'min-file-size-bytes', '402653184', 'min-input-files', '2',
    'delete-file-threshold', '2', 'delete-ratio-threshold', '0.1', 'partial-progress.enabled', 'true',
    'partial-progress.max-commits', '10', 'max-concurrent-file-group-rewrites', '4'))`;

  const [planned, done] = tablesIn(
    await succeed(lake, `${call('dry_run => true, ')};\n/* ${comment} */ ${call('')}`),
  );
  expect(asRecord(planned).rewritten_data_files_count).toBe(3);
  expect(done).toEqual([
    [
      'rewritten_data_files_count',
      'added_data_files_count',
      'rewritten_bytes_count',
      'failed_data_files_count',
      'removed_delete_files_count',
    ],
    ['3', '1', String(bytes), '0', '0'],
  ]);
  expect([(await lake.snapshotKeys(table)).length, await lake.ids(table)]).toEqual([1, [1, 2, 3]]);
  const jobs = await lake.rows(
    `select arguments -> 'comment' = $2 as has_comment, arguments -> 'options' as options from metastore.jobs
     where kind = 'rewrite_data_files' and table_name = $1 order by job_id`,
    [table, comment],
  );
  expect(jobs.map((job) => [job.has_comment, Object.keys(job.options).length])).toEqual([
    [null, 8],
    [true, 8],
  ]);
});

test("where is in Spark's dialect, and a sort order picks the strategy", async () => {
  const table = await lake.table('id integer, region text', 'region');
  await lake.run('copy_table($1, $2)', [
    table,
    `select * from (values (1, 'eu'), (2, 'eu'), (3, 'us')) v (id, region)`,
  ]);
  const [result] = await resultsOf(
    lake,
    `CALL system.rewrite_data_files('${table}', sort_order => 'id DESC',
       options => map('rewrite-all', 'true', 'remove-dangling-deletes', 'true'), where => '\`region\` = "eu"')`,
  );
  expect(result.rewritten_data_files_count).toBe(1);
  const rows = await lake.rowsOf(await lake.keysWith('added', result.job_id));
  expect(rows.map(({ id }) => id)).toEqual([2, 1]);
});

test("the other procedures print Iceberg's columns", async () => {
  const { table, old, oldKeys } = await lake.tableWithHistory();
  await lake.load(table, 4, 5, 6);
  for (const id of [4, 5]) await lake.run('delete_from($1, $2)', [table, `id = ${id}`]);
  await lake.run('publish_iceberg($1)', [table]);
  await lake.load(table, 7);
  await lake.call('wait()');

  const [deletes, manifests, planned, byId, byAge] = tablesIn(
    await succeed(
      lake,
      `call system.rewrite_position_delete_files('${table}', map('rewrite-all', 'true'));
       call system.rewrite_manifests('${table}', false);
       call system.expire_snapshots(table => '${table}', older_than => ${LATER}, dry_run => true);
       call system.expire_snapshots(table => '${table}', snapshot_ids => ARRAY(${old}), stream_results => true);
       call system.expire_snapshots('${table}', ${LATER}, 1, 4)`,
    ),
  ).map(asRecord);
  expect(deletes).toEqual({
    rewritten_delete_files_count: 2,
    added_delete_files_count: 1,
    rewritten_bytes_count: expect.any(Number),
    added_bytes_count: expect.any(Number),
  });
  expect(Object.keys(manifests)).toEqual(['rewritten_manifests_count', 'added_manifests_count']);
  expect(manifests.rewritten_manifests_count).toBeGreaterThan(manifests.added_manifests_count);
  expect(Object.keys(byAge)).toEqual(
    [
      'data_files',
      'position_delete_files',
      'equality_delete_files',
      'manifest_files',
      'manifest_lists',
      'statistics_files',
    ].map((kind) => `deleted_${kind}_count`),
  );
  expect([planned, byId, byAge].map((counts) => Object.values(counts).slice(0, 3))).toEqual([
    [1, 2, 0],
    [1, 0, 0],
    [0, 2, 0],
  ]);
  expect(await lake.storedKeys(table)).not.toContain(oldKeys[0]);
  expect(await lake.ids(table)).toEqual([3, 6, 7]);
});

test('an unknown option is found before anything runs', async () => {
  const { table, old } = await lake.tableWithHistory();
  const outcome = await exec(
    lake,
    `CALL system.expire_snapshots('${table}', ${LATER});
CALL system.rewrite_data_files(table => '${table}', options => map('min-input-file', '2'))`,
  );
  expect(outcome).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/^ERROR: {2}line 2, [^]*Did you mean "min-input-files"/),
  });
  expect(await lake.ids(table, old)).toEqual([1, 2]);
});

test('a job that fails in the worker stops the script', async () => {
  const { table, old } = await lake.tableWithHistory();
  const outcome = await exec(
    lake,
    `CALL system.rewrite_data_files('${table}', sort_order => 'missing');
     CALL system.expire_snapshots('${table}', ${LATER})`,
  );
  expect(outcome).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/ERROR: {2}line 1, .*unknown column "missing"/),
  });
  expect(await lake.ids(table, old)).toEqual([1, 2]);
});

test('only administrators comment on a job', async () => {
  const jobId = await lake.finish('vacuum_temporary_files()');
  const reader = await lake.connectAs('metastore_reader');
  await expect(reader.call(`comment_on_job($1, '{}')`, [jobId])).rejects.toMatchObject({ code: '42501' });
  await expect(lake.call(`comment_on_job(-1, '{}')`)).rejects.toMatchObject({ code: '42704' });
});

describeS3('on S3', () => {
  let bucketLake;
  beforeAll(async () => {
    bucketLake = await createLake({ on: 's3' });
  });
  afterAll(() => bucketLake.close());

  test('remove_orphan_files sweeps an s3a:// location', async () => {
    const { root } = bucketLake;
    const { table } = await bucketLake.tableWithHistory();
    const directory = await bucketLake.directoryOf(table);
    for (const key of ['outside.parquet', 'old/notes.txt']) await root.put(directory + key, 'x');
    const kept = await bucketLake.storedKeys(table);
    await root.put(`${directory}old/stray.parquet`, 'x');

    const location = `${root.uri.replace('s3:', 's3a:')}${directory}old`;
    const call = (more) =>
      `CALL c.system.remove_orphan_files(table => 'main.${table}', location => '${location}'${more});`;
    const { stdout, stderr } = await exec(
      bucketLake,
      call('') +
        call(`, older_than => ${LATER}, dry_run => true`) +
        call(`, older_than => ${LATER}, stream_results => true`),
    );
    const listing = [['orphan_file_location'], [`${root.uri}${directory}old/stray.parquet`]];
    expect(tablesIn(stdout)).toEqual([[['orphan_file_location']], listing, listing]);
    expect(stderr).toMatch(/Nothing was changed[^]*pg-metastore undo \d+/);
    expect(await bucketLake.storedKeys(table)).toEqual(kept);
  });
});
