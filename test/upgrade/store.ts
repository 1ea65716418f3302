// Stores a catalog of this version in test/upgrade/<version>/. Usage: npx tsx test/upgrade/store.ts
import { execFileSync } from 'node:child_process';
import { cp, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { openDatabase } from '../../src/db/database.js';
import { Metastore, migrate } from '../../src/index.js';
import { startPostgres } from '../../src/local/postgres.js';
import { createLogger } from '../../src/log.js';
import { startWorker } from '../../src/worker/worker.js';
import { readHistory, readSales } from './reading.js';

/** The same on every machine, because the dump, the manifests and the delete files all name it. */
const WORKSHOP = '/tmp/pg-metastore-stored-catalog';
const ROOT = `${WORKSHOP}/lake`;
/** Lines that a newer pg_dump writes and an older psql or server refuses. */
const UNPORTABLE = /^(\\(un)?restrict .*|SET transaction_timeout .*)\n/gm;

const rowsFrom = (
  first,
) => `select id, (array['east', 'west'])[id % 2 + 1] as region, (id * 1.25)::numeric(8,2) as amount
  from generate_series(${first}, ${first + 3}) id`;

async function makeHistory(metastore, db) {
  const finish = async (submitted) => {
    const job = await submitted;
    const result = await job.wait();
    // Also waits for the publication that follows.
    await metastore.sql('select metastore.wait()');
    return { ...result, jobId: job.id };
  };
  await finish(metastore.addStorage('lake', `${ROOT}/`, `${ROOT}/tmp/`));
  await metastore.sql(`create temporary table shape as ${rowsFrom(1)}`);
  await finish(metastore.addTable('sales', 'lake', 'shape', { partitionColumns: 'region' }));
  await metastore.createView('sales');
  await finish(metastore.copyTable('sales', rowsFrom(1)));
  await finish(metastore.copyTable('sales', rowsFrom(5)));
  await finish(metastore.deleteFrom('sales', 'id = 2'));
  await finish(metastore.rewriteDataFiles('sales', { options: { 'rewrite-all': true } }));
  await metastore.tagSnapshot('sales', 'compacted');
  await finish(metastore.publishIceberg('sales'));
  const unwanted = await finish(metastore.copyTable('sales', rowsFrom(9)));
  await finish(metastore.deleteFrom('sales', 'id = 5'));

  const beforeVacuum = await readHistory(db, metastore);
  const vacuum = await finish(metastore.vacuumTable('sales', { retainHours: 0 }));
  const expiry = await finish(metastore.expireSnapshotOnIds([unwanted.snapshot_id]));
  return { vacuumJob: vacuum.jobId, expiryJob: expiry.jobId, beforeVacuum };
}

async function makeCatalog(url) {
  await migrate(url);
  const metastore = await Metastore.connect(url);
  const db = openDatabase({ connectionString: url, applicationName: 'store' });
  try {
    await metastore.sql(`update metastore_private.query_secret set secret = 'not-a-secret'`);
    const worker = await startWorker({ connectionString: url, logger: createLogger('warn'), queryPort: 0 });
    const past = await makeHistory(metastore, db).finally(() => worker.stop());
    await metastore.schedule('weekly', '0 3 * * 0', 'verify', { timeZone: 'UTC' });
    const queued = await metastore.copyTable('sales', rowsFrom(13));
    // Whenever it is restored, the fail-safe still holds, the schedule is due, and the functions are old.
    await metastore.sql(`
      update metastore_private.trim set hold_until = '2999-01-01';
      update metastore_private.schedule set next_run_at = now();
      update metastore_private.installed set checksum = 'stored' where name = 'sql'`);
    const kept = await readHistory(db, metastore);
    return {
      root: ROOT,
      queuedJob: queued.id,
      ...past,
      kept,
      tagged: await readSales(db, { tag: 'compacted' }),
    };
  } finally {
    await Promise.all([metastore.close(), db.destroy()]);
  }
}

const { version } = JSON.parse(await readFile(new URL('../../package.json', import.meta.url), 'utf8'));
const target = join(import.meta.dirname, version);
await mkdir(WORKSHOP);
let postgres;
try {
  postgres = await startPostgres({ dataDir: join(WORKSHOP, 'postgres'), settings: { timezone: 'UTC' } });
  const expected = await makeCatalog(postgres.url());
  const dump = execFileSync(join(postgres.binDir, 'pg_dump'), ['--no-owner', postgres.url()], {
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  await rm(target, { recursive: true, force: true });
  await cp(ROOT, join(target, 'lake'), { recursive: true });
  await writeFile(join(target, 'catalog.sql.gz'), gzipSync(dump.replace(UNPORTABLE, '')));
  await writeFile(join(target, 'expected.json'), `${JSON.stringify(expected, null, 2)}\n`);
  console.log(`Stored ${target}`);
} finally {
  await postgres?.stop();
  await rm(WORKSHOP, { recursive: true });
}
