import { quoteText } from '../../parquet/sql-text.js';
import { unsupported } from './refusals.js';

export function isUtc(zone: string): boolean {
  return /^(Etc\/)?(UTC|UCT|GMT|Zulu|Universal)$/i.test(zone);
}

/** SQL that turns a local time into an instant, or an instant into a local time. */
export function shiftZone(sql: string, to: 'timestamp' | 'timestamptz', zone: string): string {
  if (isUtc(zone)) return `cast(${sql} as ${to})`;
  // The two read abbreviations and POSIX offsets differently.
  if (!/^[a-z]+\/[\w/+-]+$/i.test(zone)) throw unsupported(`converting a column to the time zone ${zone}`);
  return `timezone(${quoteText(zone)}, ${sql})`;
}
