import type { Attempt, JobResult } from '../catalog/attempt.js';
import { MetastoreError } from '../errors.js';

/** Moments at which tests stop, stall or kill a worker. */
export type NamedPoint = 'started' | 'prepared' | 'written' | 'committed' | 'claimed' | 'deleted';

export interface Job<Plan = unknown> {
  attempt: Attempt;
  tableId: number | null;
  /** What the SQL call worked out for the worker. */
  plan: Plan;
  /** The call's arguments, as `metastore.jobs` shows them. */
  arguments: { retain_hours?: number; file_limit?: number };
  isDryRun: boolean;
  /** Runs before the job is seen to end, however it ends; the last one added runs first. */
  defer(cleanup: () => Promise<void> | void): void;
  reach(point: NamedPoint): Promise<void>;
}

/** Safe to run again after an interruption at any point. */
export type Action<Plan = unknown> = (job: Job<Plan>) => Promise<JobResult>;

/** Fails a job that did part of its work, and keeps the figures for that part. */
export class PartialFailure extends MetastoreError {
  readonly result: JobResult;

  constructor(error: MetastoreError, result: JobResult) {
    super(error.code, error.message, error);
    this.result = result;
  }
}

export function tableIdOf(job: Job): number {
  if (job.tableId === null) throw new Error(`job ${String(job.attempt.jobId)} names no table`);
  return job.tableId;
}
