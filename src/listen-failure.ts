import { errorField, MetastoreError, messageOf, SqlState } from './errors.js';

/** Why one of the worker's ports did not open, in terms of the options that choose it. */
export function listenFailure(
  kind: 'HTTP' | 'query',
  host: string,
  port: number,
  cause: unknown,
): MetastoreError {
  const option = `--${kind.toLowerCase()}`;
  const detail = `Listening on port ${port} of ${host} failed: ${messageOf(cause)}.`;
  if (errorField(cause, 'code') === 'EADDRINUSE') {
    return new MetastoreError(SqlState.wrongState, `the ${kind} port is already in use`, {
      detail,
      hint: `Stop what listens there, or give another ${option}-port; 0 picks a free one.`,
      cause,
    });
  }
  return new MetastoreError(SqlState.badArgument, `cannot listen on the ${kind} port`, {
    detail,
    hint: `Give ${option}-host an address of this machine, and ${option}-port a port that this user may open.`,
    cause,
  });
}
