import { MetastoreError, SqlState } from '../errors.js';

/** Ignoring `dry_run` or `tableName` would remove rows that the caller meant to keep. */
export function refuseUnknownKeys(options: unknown, known: string[]): void {
  const isObject = typeof options === 'object' && options !== null;
  const unknown = isObject
    ? Object.keys(options).find((key) => !known.includes(key))
    : JSON.stringify(options);
  if (unknown === undefined) return;
  throw new MetastoreError(SqlState.badArgument, 'unknown option', {
    detail: `Got "${unknown}".`,
    hint: `Pass an object with any of: ${known.join(', ')}.`,
  });
}

/** An invalid `Date` stays text, which SQL refuses. As NULL it could pass for the default. */
export function timeText(time: string | Date | null | undefined): string | null | undefined {
  if (typeof time !== 'object' || time === null) return time;
  return Number.isNaN(time.getTime()) ? String(time) : time.toISOString();
}

/** A call in named notation that leaves out undefined arguments, so that their defaults stay in SQL. */
export function namedCall(name: string, values: Record<string, unknown>): [string, unknown[]] {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  const list = given.map(([key], index) => `${key} => $${index + 1}`).join(', ');
  return [`${name}(${list})`, given.map(([, value]) => value)];
}
