import { readdir } from 'node:fs/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createLake, describeOnBothStorages, sqlError, until } from '../support/lake.js';

describeOnBothStorages('a transaction that reads views', (on) => {
  let lake, reader;

  beforeAll(async () => {
    lake = await createLake({ on, queryPort: true });
    reader = await lake.connect();
  });

  afterAll(() => lake.close());

  async function viewOf(...loads) {
    const table = await lake.table();
    const snapshots = [];
    for (const ids of loads) snapshots.push(await lake.load(table, ...ids));
    await lake.call('create_view($1)', [table]);
    return { table, snapshots };
  }

  /** The ids, which the fast and the slow route must agree on. */
  async function idsOf(table) {
    const ids = await reader.column(`select id from ${table} order by id`);
    expect(await reader.column(`select id from ${table} where sqrt(id) >= 0 order by id`)).toEqual(ids);
    return ids;
  }

  async function inTransaction(work) {
    await reader.rows('begin');
    try {
      await work();
    } finally {
      await reader.rows('rollback');
    }
  }

  test('sees one snapshot of every table, and the next sees the changes', async () => {
    const { table, snapshots } = await viewOf([1, 2], [3, 4], [5, 6]);
    const { table: other } = await viewOf([1]);
    const changes = [
      [() => lake.load(table, 7), [1, 2, 3, 4, 5, 6, 7]],
      [() => lake.run(`delete_from($1, 'id = 3')`, [table]), [1, 2, 4, 5, 6, 7]],
      [
        () => lake.run('rewrite_data_files($1, options => $2)', [table, { 'rewrite-all': true }]),
        [1, 2, 4, 5, 6, 7],
      ],
      [() => lake.expire(snapshots[0]), [4, 5, 6, 7]],
      [() => lake.run('truncate_table($1)', [table]), []],
    ];
    let before = [1, 2, 3, 4, 5, 6];
    for (const [change, after] of changes) {
      await inTransaction(async () => {
        await idsOf(other);
        await change();
        expect(await idsOf(table)).toEqual(before);
      });
      expect(await idsOf(table)).toEqual(after);
      before = after;
    }
  });

  test('fails rather than miss the rows of a file that was deleted under it', async () => {
    const { table, snapshots } = await viewOf([1], [2]);
    await inTransaction(async () => {
      await reader.rows(`select from ${table} where id = 2`);
      await lake.expire(snapshots[0]);
      await lake.run('delete_expired_files()');
      await expect(idsOf(table)).rejects.toMatchObject(sqlError('58030'));
    });
    expect(await idsOf(table)).toEqual([2]);
  });

  test('keeps its snapshot and its cursors through an error in a savepoint', async () => {
    const ids = Array.from({ length: 12_000 }, (_, id) => id);
    const table = await lake.table();
    await lake.run(`copy_table($1, 'select generate_series(0, ${ids.length - 1}) as id')`, [table]);
    await lake.call('create_view($1)', [table]);
    await inTransaction(async () => {
      await reader.rows(`declare fast cursor for table ${table}; move 1 in fast;
        declare slow cursor for select id from ${table} where sqrt(id) >= 0; move 1 in slow; savepoint attempt`);
      await expect(reader.rows(`select from ${table} where sqrt(-id) > 0`)).rejects.toMatchObject({
        code: '2201F',
      });
      await reader.rows('rollback to attempt');
      await lake.load(table, 99_999);
      expect(await idsOf(table)).toEqual(ids);
      for (const cursor of ['fast', 'slow'])
        expect(await reader.column(`fetch all ${cursor}`)).toEqual(ids.slice(1));
    });
  });

  test('reuses its temporary tables in a loop, and leaves nothing behind', async () => {
    const { table } = await viewOf([1, 2, 3]);
    const heldBy = `select pid from pg_stat_activity
      where datname = current_database() and application_name = 'pg-metastore views' and xact_start is not null`;
    await inTransaction(async () => {
      const counts = `select (select count(*) from ${table} where id <= n and sqrt(id) > 0) from generate_series(1, 5) n`;
      expect(await reader.column(counts)).toEqual([1, 2, 3, 3, 3]);
      const locks = `select count(*) from pg_locks where pid in (${heldBy}) and locktype = 'relation' and mode = 'AccessExclusiveLock'`;
      expect(await lake.value(locks)).toBe(1);
    });
    await until(async () => (await lake.rows(heldBy)).length === 0);
    await until(async () => !(await readdir(lake.dir)).some((name) => name.startsWith('pg-metastore-view-')));
  });
});
