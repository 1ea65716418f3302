import { errorField, MetastoreError, messageOf, SqlState } from '../errors.js';

/** DuckDB's message, without the statement and the stack trace. */
export function summaryOf(error: unknown): string {
  return messageOf(error).replace(/\n+(LINE \d+:|Stack Trace:|This error signals).*/s, '');
}

/** The error for a fault of the machine, which must not be blamed on the data. */
export function resourceFailure(error: unknown): MetastoreError | undefined {
  const detail = summaryOf(error);
  const isDiskFull =
    ['ENOSPC', 'EDQUOT'].includes(errorField(error, 'code') ?? '') ||
    /^(IO|Out of Memory) Error.*(No space left|quota exceeded|File too large|max_temp_directory_size)/s.test(
      detail,
    );
  if (isDiskFull) {
    const hint = 'Free space in the scratch directory, then try again.';
    return new MetastoreError(SqlState.storageFailure, 'the scratch disk is full', {
      detail,
      hint,
      cause: error,
    });
  }
  if (!detail.startsWith('Out of Memory Error')) return undefined;
  return new MetastoreError(SqlState.pastLimit, 'the work does not fit in memory', {
    detail: detail.split('\n')[0],
    hint: 'Use smaller row groups, or fewer rows at a time.',
    cause: error,
  });
}
