import type { Metastore } from '../../client/metastore.js';
import { MetastoreError, SqlState } from '../../errors.js';
import { OutputClosed } from '../output.js';
import { printOutcome } from './print.js';
import type { Step } from './statement.js';
import { submit } from './submit.js';

/** The class of SQLSTATEs for bad values: options, times, numbers. */
const DATA_EXCEPTION = '22';

/** A statement was refused or failed. */
export class StepFailure extends Error {
  constructor(
    readonly step: Step,
    /** How many statements had run to their end. */
    readonly completed: number,
    override readonly cause: MetastoreError,
  ) {
    super(cause.message);
  }
}

/** Runs statements in order, each to its end, and stops at the first that fails. */
export async function runScript(metastore: Metastore, steps: Step[], json: boolean): Promise<void> {
  if (steps.length > 1) await rehearse(metastore, steps);
  for (const [index, step] of steps.entries()) {
    try {
      // One transaction, so that no job is ever seen without its comment.
      await metastore.sql('begin');
      const jobId = await submit(metastore, step);
      await metastore.sql('commit');
      await printOutcome(metastore, step.statement, jobId, json);
    } catch (error) {
      // A reader such as `head` has had enough, but exit status 0 must still mean that everything ran.
      if (error instanceof OutputClosed) continue;
      throw error instanceof MetastoreError ? new StepFailure(step, index, error) : error;
    }
  }
}

/**
 * Only SQL knows the options, settings and time formats, so it is shown every statement in a transaction that is
 * rolled back. Faults that depend on the catalog's state, such as a missing table, wait for their turn.
 */
async function rehearse(metastore: Metastore, steps: Step[]): Promise<void> {
  await metastore.sql('begin; set local client_min_messages = error');
  for (const step of steps) {
    await metastore.sql('savepoint step');
    try {
      await submit(metastore, step);
    } catch (error) {
      if (error instanceof MetastoreError && isBadArgument(error, step))
        throw new StepFailure(step, 0, error);
      await metastore.sql('rollback to step');
    }
    await metastore.sql('release step');
  }
  await metastore.sql('rollback');
}

function isBadArgument({ code }: MetastoreError, { statement }: Step): boolean {
  return code.startsWith(DATA_EXCEPTION) || (statement.kind === 'set' && code === SqlState.unknownObject);
}
