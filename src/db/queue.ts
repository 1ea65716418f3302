/** A schema of our own, so that an application's graphile-worker in the same database is left alone. */
export const QUEUE_SCHEMA = 'metastore_queue';

/** The queue's one task. Its payload names a row of the job table. */
export const QUEUE_TASK = 'run_job';
