import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createCatalog, uniqueName } from '../support/catalog.js';
import { diskRoot } from '../support/disk-root.js';
import { psql, sqlError, until } from '../support/lake.js';
import { writeParquet } from '../support/parquet.js';

let catalog;
beforeAll(async () => {
  catalog = await createCatalog();
  await catalog.startWorker({ queryPort: true });
});
afterAll(() => catalog.close());

test('one script uses all 25 of AXE’s functions', async () => {
  const [lake, role] = [`${catalog.dir}/lake`, uniqueName('analyst')];
  await writeParquet(`${lake}/inbox/mon.parquet`, `select 1 as id, 'a' as note`);
  const script = `
    CREATE ROLE ${role};
    SELECT metastore.define_catalog_connection('localhost', '5432', '${catalog.name}', '', '');
    SELECT metastore.init();
    SELECT metastore.pgpro_build();
    SELECT metastore.add_storage('lake', 'file://${lake}/', 'file://${lake}/tmp/');
    SELECT metastore.add_folder('inbox', 'lake', '/inbox');
    SELECT metastore.add_schema('shop');
    SELECT metastore.add_table('shop.orders', 'lake', 'file://${lake}/inbox/mon.parquet', '');
    SELECT metastore.add_files('shop.orders', 'inbox/mon.parquet', '') AS first_load \\gset
    SELECT metastore.copy_table('shop.orders', $$SELECT 2 AS id, 'b' AS note$$, '{"compression": "zstd"}');
    SELECT metastore.create_view('shop.orders');
    SELECT 'rows ' || string_agg(o::text, ' ' ORDER BY id) FROM shop.orders o;
    SELECT metastore.mgrant('ALL', 'TABLE', 'shop.orders', '${role}', true);
    SELECT metastore.mrevoke('INSERT', 'TABLE', 'shop.orders', '${role}', false);
    SELECT metastore.add_column('shop.orders', 'total', 'decimal(8,2)');
    SELECT metastore.rename_column('shop.orders', 'total', 'amount');
    SELECT metastore.change_column_type('shop.orders', 'id', 'int64');
    SELECT metastore.delete_column('shop.orders', 'note');
    SELECT metastore.rename_table('shop.orders', 'sales');
    SELECT metastore.expire_snapshot_on_ids('[' || snapshot_id || ']') FROM metastore.snapshots WHERE job_id = :first_load;
    SELECT 'rows ' || string_agg(row_to_json(s)::text, ' ') FROM shop.sales s;
    SELECT metastore.expire_snapshot_on_time('2020-01-01', '');
    SELECT 'rows ' || count(*) FROM shop.sales;
    SELECT metastore.delete_expired_files();
    SELECT metastore.cleanup();
    SELECT metastore.remove_table('shop.sales', true, true);
    SELECT metastore.remove_schema('shop');
    SELECT metastore.remove_folder('inbox');
    SELECT metastore.vacuum_drop_table(retain_hours => 0);
    SELECT metastore.wait();
    SELECT metastore.remove_storage('lake');`;
  const { stdout } = await psql(catalog.url, script);

  expect(new Set(script.match(/metastore\.(?!wait|vacuum)\w+\(/g)).size).toBe(25);
  expect(stdout.match(/^rows .*/gm)).toEqual(['rows (1,a) (2,b)', 'rows {"id":2,"amount":null}', 'rows 0']);
  expect(stdout).toContain(`pg-metastore ${JSON.parse(readFileSync('package.json', 'utf8')).version}\n`);
  await until(() => catalog.value(`select state = 'done' from metastore.jobs where kind = 'remove_storage'`));
  expect(await (await diskRoot(lake)).keys()).toEqual(['inbox/mon.parquet']);
});

test('every function and view has a one-line description', async () => {
  const descriptions = await catalog.rows(`
    select proname as name, obj_description(oid, 'pg_proc') as text from pg_proc where pronamespace = 'metastore'::regnamespace
    union all select relname, obj_description(oid, 'pg_class') from pg_class where relnamespace = 'metastore'::regnamespace`);
  expect(descriptions.filter(({ text }) => !/^.{10,110}$/.test(text ?? ''))).toEqual([]);
});

test('nothing is removed or reset while it has a table, and a root can be claimed again', async () => {
  const addStorage = () => catalog.call(`add_storage('again', $1, null)`, [`${catalog.dir}/again`]);
  await addStorage();
  await catalog.rows(`create table shape (id integer); select metastore.add_schema('kept')`);
  await catalog.call(`add_table('kept.t', 'again', 'shape')`);
  for (const call of [`remove_schema('kept')`, `remove_storage('again')`, 'init(true)']) {
    await expect(catalog.call(call)).rejects.toMatchObject(sqlError('55000'));
  }
  await catalog.call(`remove_table('kept.t')`);
  await expect(catalog.call(`remove_storage('again')`)).rejects.toMatchObject(sqlError('55000'));
  await catalog.run('vacuum_drop_table(retain_hours => 0)');
  await catalog.call('init(true)');
  expect(await catalog.column('select schema_name from axe_catalog.pga_schema')).toEqual(['main']);
  await catalog.call('wait($1)', [await addStorage()]);
  await expect(catalog.call(`define_catalog_connection('', '', 'other', '', '')`)).rejects.toMatchObject(
    sqlError('0A000'),
  );
});
