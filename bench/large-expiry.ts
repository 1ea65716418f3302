import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import pg from 'pg';
import { seconds, type Benchmark } from './support/measure.js';
import { Rig } from './support/rig.js';
import { createSmallTable } from './support/tables.js';

const SNAPSHOTS = 1_000_000;

export const largeExpiry: Benchmark = {
  title: `Expire ${SNAPSHOTS} snapshots while another table is loaded (one run)`,
  run: () =>
    Rig.use(async (rig) => {
      await createSmallTable(rig, 'big');
      await createSmallTable(rig, 'busy');
      const bulkLoads = await readFile(new URL('../test/support/bulk-loads.sql', import.meta.url), 'utf8');
      await rig.client.query(bulkLoads, ['big', SNAPSHOTS]);
      await rig.client.query('vacuum analyze');

      const expirer = new pg.Client(rig.url);
      await expirer.connect();
      const progress = { isExpiring: true };
      const expiry = seconds(() =>
        expirer.query(`select metastore.expire_snapshot_on_time('', now(), 'big')`),
      ).finally(() => (progress.isExpiring = false));
      const loads: number[] = [];
      while (progress.isExpiring)
        loads.push(await seconds(() => rig.run(`copy_table('busy', 'table sample')`)));
      const { rows } = await expirer.query<{ mib: number }>(
        `select substring(pg_read_file('/proc/self/status') from 'VmHWM:\\s+(\\d+)')::float8 / 1024 as mib`,
      );
      await expirer.end();
      assert.equal(
        await rig.value('select count(*) from axe_catalog.pga_files_scheduled_for_deletion'),
        SNAPSHOTS,
      );

      return [
        { name: 'the expiry', value: await expiry, unit: 's' },
        { name: `the slowest of the ${loads.length} loads meanwhile`, value: Math.max(...loads), unit: 's' },
        {
          name: 'peak memory of its backend, with 128 MiB of shared buffers',
          value: rows[0]?.mib ?? NaN,
          unit: 'MiB',
        },
      ];
    }),
};
