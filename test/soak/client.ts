import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { typeParsers } from '../../src/db/database.js';
import { OPERATIONS } from './operations.js';
import { isConnectionLoss } from './rig.js';
import { TABLES } from './tables.js';

/** The refusals and failures that races and faults may cause. Any other is a defect. */
export const EXPECTED_ERRORS = ['55000', '58030', '42P01', '42704', '42710', '42804'];

/** Does random operations until the signal, and notes in the tally each job that it was told is done. */
export async function runClient(rig, random, tally, signal) {
  while (!signal.aborted) {
    const connection = new pg.Client({ connectionString: rig.postgres.url(), types: typeParsers });
    const column = async (sql, params?) =>
      (await connection.query({ text: sql, values: params, rowMode: 'array' })).rows.map(([value]) => value);
    const client = {
      column,
      async run(call, params?) {
        const [jobId] = await column(`select metastore.${call}`, params);
        await column(`select metastore.wait($1, '3 minutes')`, [jobId]);
        tally.doneJobs.add(jobId);
      },
    };
    try {
      await connection.on('error', () => undefined).connect();
      while (!signal.aborted)
        await operate({ client, random, dir: rig.dir, table: random.pick(TABLES).name }, tally);
    } catch (error) {
      if (!isConnectionLoss(error)) throw error;
      await sleep(100);
    } finally {
      await connection.end();
    }
  }
}

async function operate(context, tally) {
  const name = context.random.pickWeighted(OPERATIONS);
  tally.operations++;
  try {
    await OPERATIONS[name].run(context);
  } catch (error) {
    if (EXPECTED_ERRORS.includes(error.code) && !error.message.startsWith('timed out')) return;
    if (isConnectionLoss(error)) throw error;
    throw new Error(`${name} on ${context.table} raised ${error.code}: ${error.message} (${error.detail})`, {
      cause: error,
    });
  }
}
