import { namedCall } from '../../client/arguments.js';
import type { Metastore } from '../../client/metastore.js';
import type { Arguments, Statement, Step } from './statement.js';

/** Does a statement's catalog work in the open transaction. Returns the id of its job, if it has one. */
export async function submit(
  metastore: Metastore,
  { statement, comment }: Step,
): Promise<number | undefined> {
  const jobId = await send(metastore, statement);
  if (jobId !== undefined && comment !== undefined) {
    await callFunction(metastore, 'comment_on_job', { job_id: jobId, comment });
  }
  return jobId;
}

async function send(metastore: Metastore, statement: Statement): Promise<number | undefined> {
  switch (statement.kind) {
    case 'vacuum':
    case 'call':
      return callFunction(metastore, statement.name, statement.arguments);
    case 'purge': {
      const { table, snapshotId, time } = statement;
      const [row] = await metastore.sql<{ id: number }>(
        'select metastore.expire_snapshots($1, metastore_private.purge_cutoff($1, $2, $3)) as id',
        [table, snapshotId, time],
      );
      return row?.id;
    }
    case 'undrop':
      await metastore.undropTable(statement.table);
      return undefined;
    case 'set':
      await metastore.setOption(statement.name, statement.value);
      return undefined;
    case 'show':
      return undefined;
  }
}

/** The names of the function and its arguments come from the grammar; the script gives values only. */
async function callFunction(
  metastore: Metastore,
  name: string,
  values: Arguments,
): Promise<number | undefined> {
  const [call, parameters] = namedCall(name, values);
  const [row] = await metastore.sql<{ id: number }>(`select metastore.${call} as id`, parameters);
  return row?.id;
}
