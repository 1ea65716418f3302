import { removals } from '../catalog/deletion-queues.js';
import { claimRestore, commitRestore } from '../catalog/history.js';
import { MetastoreError, SqlState } from '../errors.js';
import { tableIdOf, type Action } from './action.js';
import { drainRemovals, execute, placeOf } from './shared/executor.js';
import { leaseTable, openTable } from './shared/open-table.js';

/** Undoes a trim or a sweep. An expiry is undone inside the call, since no file has moved. */
export const undo: Action<{ trimmedBy: number }> = async (job) => {
  const { attempt, plan } = job;
  await leaseTable(job, tableIdOf(job));
  const table = await openTable(job, tableIdOf(job));
  await drainRemovals(job, table);

  await claimRestore(attempt, table.id, plan.trimmedBy);
  let failure: string | undefined;
  const returning = removals(attempt, table.id, 'returning');
  await execute(job, placeOf(table), {
    ...returning,
    log: (files, outcome, reason) => {
      failure ??= `${table.storage.files.uri}${files[0]?.key ?? ''}: ${reason ?? ''}`;
      return returning.log(files, outcome, reason);
    },
  });
  if (failure === undefined) return commitRestore(attempt, table.id, plan.trimmedBy);

  // All or nothing: what did come back goes to the fail-safe again.
  await drainRemovals(job, table);
  throw new MetastoreError(SqlState.storageFailure, 'a file could not be brought back from the fail-safe', {
    detail: failure,
    hint: `Nothing was undone. SELECT * FROM metastore.job_files(${attempt.jobId}); gives each reason.`,
  });
};
