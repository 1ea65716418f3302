import { Interruption, type JobResult } from '../../catalog/attempt.js';
import { fileTotals, firstFailure } from '../../catalog/jobs.js';
import { asMetastoreError } from '../../db/errors.js';
import { MetastoreError, SqlState } from '../../errors.js';
import { PartialFailure, type Job } from '../action.js';
import { leaseTable, openTable, type OpenTable } from './open-table.js';

/** Runs a job that deletes files, table by table, and works out its result. */
export class DeletionReport {
  private firstError: MetastoreError | undefined;
  private isVersioned = false;
  private versionedBytes = 0;

  constructor(private readonly job: Job) {}

  /** One table's failure stops no other. It fails the job at the end. */
  async forTable(tableId: number, work: (table: OpenTable) => Promise<void>): Promise<void> {
    try {
      if (!(await leaseTable(this.job, tableId))) return;
      const table = await openTable(this.job, tableId);
      if (await table.storage.files.keepsDeletedBytes()) await this.countAsKept(() => work(table));
      else await work(table);
    } catch (error) {
      if (error instanceof Interruption || this.job.attempt.signal.aborted) throw error;
      this.firstError ??= asMetastoreError(error);
    }
  }

  private async countAsKept(work: () => Promise<void>): Promise<void> {
    this.isVersioned = true;
    const before = await this.deletedTotals();
    try {
      await work();
    } finally {
      this.versionedBytes += (await this.deletedTotals()).bytes - before.bytes;
    }
  }

  private deletedTotals(): ReturnType<typeof fileTotals> {
    return fileTotals(this.job.attempt, this.job.isDryRun ? 'would delete' : 'deleted');
  }

  /** Throws, with the same figures, if any table or file failed. */
  async result(): Promise<JobResult> {
    const { attempt, isDryRun } = this.job;
    const deleted = await this.deletedTotals();
    const failed = await fileTotals(attempt, 'failed');
    // An earlier attempt's bytes cannot be told apart by bucket, so none are claimed as freed.
    const freedBytes = this.isVersioned && attempt.number > 1 ? 0 : deleted.bytes - this.versionedBytes;
    const result = {
      ...deleted,
      bytes_freed: freedBytes,
      failed_files: failed.files,
      dry_run: isDryRun,
      ...(this.isVersioned && {
        note: 'The bucket is versioned: deleted objects keep their bytes until its lifecycle rules expire them.',
      }),
    };
    if (this.firstError) throw new PartialFailure(this.firstError, result);
    if (failed.files === 0 || isDryRun) return result;
    const error = new MetastoreError(
      SqlState.storageFailure,
      `${String(failed.files)} files could not be deleted`,
      {
        detail: `The first is ${String(await firstFailure(attempt))}`,
        hint: `SELECT * FROM metastore.job_files(${String(attempt.jobId)}); gives each reason. The next call tries them again.`,
      },
    );
    throw new PartialFailure(error, result);
  }
}
