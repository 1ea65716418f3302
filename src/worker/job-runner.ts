import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Attempt, Interruption } from '../catalog/attempt.js';
import { releaseJob, startJob } from '../catalog/jobs.js';
import type { Database } from '../db/database.js';
import { messageOf } from '../errors.js';
import { runAttempt, type PointListener } from './run-attempt.js';

const RELEASE_RETRY_MS = 500;

/** Turns queue entries into attempts, and knows which are under way. */
export class JobRunner {
  private readonly running = new Map<Attempt, AbortController>();
  private isStopping = false;

  constructor(
    private readonly db: Database,
    private readonly workerId: string,
    private readonly log: Logger,
    private readonly onPoint?: PointListener,
  ) {}

  /** Never throws: the job table, not the queue, remembers what is left to do. */
  async run(jobId: number): Promise<void> {
    if (this.isStopping) return;
    const row = await startJob(this.db, jobId, this.workerId).catch((error: unknown) => {
      this.log.warn({ jobId, error: messageOf(error) }, 'could not start a job');
    });
    if (!row) return;

    const controller = new AbortController();
    const attempt = new Attempt(this.db, jobId, row.attempt, controller.signal);
    const log = this.log.child({ jobId, kind: row.kind, attempt: row.attempt });
    this.running.set(attempt, controller);
    try {
      log.info('job started');
      this.interruptIfStopping();
      await runAttempt(row, attempt, log, this.onPoint);
    } catch (error) {
      log.warn({ reason: messageOf(error) }, 'job interrupted');
      await this.release(attempt, error instanceof Interruption ? error.fault : messageOf(error));
    } finally {
      this.running.delete(attempt);
    }
  }

  attempts(): Attempt[] {
    return [...this.running.keys()];
  }

  interrupt(attempt: Attempt, reason: string): void {
    this.running.get(attempt)?.abort(new Interruption(reason));
  }

  /** Takes no more jobs, and hands back those under way at their next batch. */
  stop(): void {
    this.isStopping = true;
    this.interruptIfStopping();
  }

  private interruptIfStopping(): void {
    if (!this.isStopping) return;
    for (const attempt of this.attempts()) this.interrupt(attempt, 'the worker is shutting down');
  }

  /** Keeps trying through a restart of PostgreSQL. A worker that leaves has its jobs taken from it. */
  private async release(attempt: Attempt, fault: string | undefined): Promise<void> {
    for (;;) {
      try {
        await releaseJob(this.db, attempt, fault);
        return;
      } catch {
        if (this.isStopping) return;
        await sleep(RELEASE_RETRY_MS);
      }
    }
  }
}
