import type { Database } from '../db/database.js';
import type { MetastoreError } from '../errors.js';
import type { Attempt, JobResult } from './attempt.js';
import { callForRows, callForValue } from './call.js';

export interface JobRow {
  job_id: number;
  attempt: number;
  kind: string;
  table_id: number | null;
  arguments: Record<string, unknown>;
  plan: unknown;
}

export interface FileTotals {
  files: number;
  bytes: number;
}

/** What `job_files` says of a file. */
export type Outcome = 'added' | 'deleted' | 'would delete' | 'failed';

/** Returns nothing if the job has ended, is running elsewhere, or must wait its turn. */
export async function startJob(db: Database, jobId: number, workerId: string): Promise<JobRow | undefined> {
  return (await callForRows<JobRow>(db, 'start_job', jobId, workerId))[0];
}

export function finishJob(attempt: Attempt, result: JobResult): Promise<void> {
  return attempt.record.value('finish_job', result);
}

export function failJob(attempt: Attempt, error: MetastoreError, result?: JobResult): Promise<void> {
  return attempt.record.value('fail_job', error.code, error.message, error.detail, error.hint, result);
}

export function releaseJob(
  db: Database,
  attempt: Pick<Attempt, 'jobId' | 'number'>,
  fault: string | undefined,
): Promise<void> {
  return callForValue(db, 'release_job', attempt.jobId, attempt.number, fault);
}

/** Also a place at which the job can be stopped. */
export function reportProgress(attempt: Attempt, progress: { done?: number; total?: number }): Promise<void> {
  return attempt.step.value('report_progress', progress.done, progress.total);
}

export function fileTotals(attempt: Attempt, ...outcomes: Outcome[]): Promise<FileTotals> {
  return attempt.record.value('file_totals', outcomes);
}

/** The URI of the first file that the job failed on, and the reason. */
export function firstFailure(attempt: Attempt): Promise<string | null> {
  return attempt.record.value('first_failure');
}
