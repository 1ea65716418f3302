import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { openStorage } from '../../src/storage/open.js';
import { createLake, describeOnBothStorages } from '../support/lake.js';

describeOnBothStorages('query', (on) => {
  let lake;

  beforeAll(async () => {
    lake = await createLake({ on });
  });

  afterAll(() => lake.close());

  test('leaves out deleted rows and expired loads, also in a compacted file', async () => {
    const table = await lake.table();
    await lake.load(table, 1, 2);
    const second = await lake.load(table, 3, 4);
    const third = await lake.load(table, 5, 6);
    await lake.run(`rewrite_data_files($1, options => '{"rewrite-all": true}')`, [table]);
    await lake.run(`delete_from($1, 'id in (1, 6)')`, [table]);
    await lake.expire(second);
    expect(await lake.query(`select id from ${table} where id > 0 order by id`)).toEqual([['2'], ['5']]);
    expect(await lake.ids(table, third)).toEqual([1, 2, 5, 6]);
  });

  test('never opens the files of other partitions', async () => {
    const table = await lake.table('id integer, region text', 'region');
    await lake.run('copy_table($1, $2)', [
      table,
      `select * from (values (1, 'east'), (2, 'west'), (3, null)) v(id, region)`,
    ]);
    const storage = await openStorage(lake.root.uri, lake.root.options ?? {});
    await storage.deleteMany((await lake.snapshotKeys(table)).filter((key) => key.includes('west')));
    storage.close();
    expect(
      await lake.query(`select id from ${table} where region = 'east' or region is null order by id`),
    ).toEqual([['1'], ['3']]);
    expect(await lake.query(`select count(*) from ${table} where id > 3`)).toEqual([['0']]);
    await expect(lake.ids(table)).rejects.toMatchObject({ code: '58030' });
  });
});
