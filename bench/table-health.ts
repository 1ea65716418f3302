import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { medians, seconds, type Benchmark } from './support/measure.js';
import { Rig } from './support/rig.js';

const TABLES = 1000;
const SNAPSHOTS_EACH = 250;
const FILES_EACH = 1000;

export const tableHealth: Benchmark = {
  title: `table_health of ${TABLES} tables, each with ${SNAPSHOTS_EACH} snapshots and ${FILES_EACH} files`,
  run: () =>
    Rig.use(async (rig) => {
      await rig.client.query('create table shape (id bigint, day date)');
      for (let index = 0; index < TABLES; index++) {
        await rig.value(
          `select metastore.add_table($1, 'lake', 'shape', $2)`,
          `t${index}`,
          index % 3 ? null : 'day',
        );
      }
      const script = await readFile(new URL('./support/large-catalog.sql', import.meta.url), 'utf8');
      await rig.client.query(script, [SNAPSHOTS_EACH, FILES_EACH]);
      await rig.client.query('vacuum analyze');
      await rig.client.query('checkpoint');

      const timeOf = (tables: number, filter: string) => (): Promise<number> =>
        seconds(async () => {
          const { rows } = await rig.client.query<{ files: number; needs: string[] }>(
            `select * from metastore.table_health ${filter}`,
          );
          assert.equal(rows.length, tables);
          for (const { files, needs } of rows) {
            assert.equal(files, FILES_EACH * 0.9);
            assert.deepEqual(needs, ['rewrite_data_files', 'expire_snapshots']);
          }
        });
      const { all, one } = await medians({
        all: timeOf(TABLES, ''),
        one: timeOf(1, `where table_name = 't500'`),
      });
      return [
        { name: 'every table', value: all, unit: 's', target: { atMost: 1 } },
        { name: 'one table, by name', value: one * 1000, unit: 'ms' },
      ];
    }),
};
