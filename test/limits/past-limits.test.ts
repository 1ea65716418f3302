import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { sqlError } from '../support/lake.js';
import { withFooter } from '../support/parquet.js';
import { createCappedLake } from './capped-lake.js';

const [KIB, MIB] = [1024, 1024 ** 2];
let lake;

/** A schema whose root has 2^21 columns, each an INT32 named "a". It is far shorter than a footer may be. */
function endlessSchema() {
  const [listOf, root, column] = ['29fc81808001', '480161158080800200', '150238016100'];
  return Buffer.from(`${listOf}${root}${column.repeat(2 ** 21)}00`, 'hex');
}

beforeAll(async () => {
  lake = await createCappedLake();
  await lake.inbox('select 1 as id', 'sound.parquet');
  await lake.inbox(`select null::${'struct(a '.repeat(65)}int${')'.repeat(65)} as id`, 'deep.parquet');
  await lake.root.put('inbox/long.parquet', withFooter(Buffer.alloc(64 * MIB + 1)));
  await lake.root.put('inbox/wide.parquet', withFooter(endlessSchema()));
});
afterEach(() => lake.expectWorkerUnharmed());
afterAll(() => lake.close());

const pastLimit = (words) => sqlError('54000', { message: expect.stringContaining(words) });

test.each([
  ['long.parquet', 'larger than 64 MiB'],
  ['deep.parquet', 'nests too deeply'],
  ['wide.parquet', 'too many fields'],
])('%s makes no table and no load: %s', async (name, words) => {
  const [making, loading] = [`add_table('new', 'lake', $1)`, 'add_files($1, $2)'];
  await expect(lake.run(making, [`${lake.root.uri}inbox/${name}`])).rejects.toMatchObject(pastLimit(words));
  await expect(lake.run(loading, [lake.target, `inbox/${name}`])).rejects.toMatchObject(pastLimit(words));
});

test('an options file may have 1 MiB, and no more', async () => {
  const loadWith = async (sizeBytes) => {
    await lake.root.put('inbox/options.json', '{"compression": "zstd"}'.padEnd(sizeBytes));
    return lake.run(`add_files($1, 'inbox/sound.parquet', 'inbox/options.json')`, [lake.target]);
  };
  expect(await loadWith(MIB)).toMatchObject({ rows: 1 });
  await expect(loadWith(MIB + 1)).rejects.toMatchObject(pastLimit('too large'));
});

test.each([
  ['delete_from($1, $2)', 'id = 0'],
  ['rewrite_data_files($1, where_clause => $2)', 'true'],
  [`rewrite_data_files($1, 'sort', $2)`, 'id'],
  ['copy_table($1, $2)', 'select 1 as id'],
])('%s takes 64 KiB, and no more', async (call, text) => {
  await lake.run(call, [lake.target, text.padEnd(64 * KIB)]);
  await expect(lake.run(call, [lake.target, text.padEnd(64 * KIB + 1)])).rejects.toMatchObject(
    pastLimit('too long'),
  );
});

test('a trim refuses 1,000,001 ids', async () => {
  const call = 'expire_snapshots($1, snapshot_ids => array_fill(1::bigint, array[1000001]))';
  await expect(lake.run(call, [lake.target])).rejects.toMatchObject(pastLimit('too many snapshot ids'));
});
