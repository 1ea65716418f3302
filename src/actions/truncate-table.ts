import { commitTruncate } from '../catalog/history.js';
import type { Action } from './action.js';

/** A truncate comes to the worker only to wait its turn behind the table's loads. */
export const truncateTable: Action = (job) => commitTruncate(job.attempt);
