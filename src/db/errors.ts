import { errorField, MetastoreError, messageOf, SqlState } from '../errors.js';

/** The SQLSTATE of an error that PostgreSQL itself sent. */
export function sqlStateOf(error: unknown): string | undefined {
  return errorField(error, 'severity') === undefined ? undefined : errorField(error, 'code');
}

/** For an error from a query: true if the connection or another transaction was at fault. */
export function isTransient(error: unknown): boolean {
  const state = sqlStateOf(error);
  return state === undefined || /^(08|40|57|53300|25006)/.test(state);
}

export function asMetastoreError(error: unknown): MetastoreError {
  if (error instanceof MetastoreError) return error;
  const isFileFault = errorField(error, 'path') !== undefined && errorField(error, 'syscall') !== undefined;
  const code = sqlStateOf(error) ?? (isFileFault ? SqlState.storageFailure : SqlState.internal);
  return new MetastoreError(code, messageOf(error), {
    detail: errorField(error, 'detail') ?? errorField(error, 'path'),
    hint: isFileFault ? 'Check the free space and the permissions there.' : errorField(error, 'hint'),
    cause: error,
  });
}
