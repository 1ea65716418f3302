import type { OffsetChange } from '../../catalog/time-zones.js';
import { bind } from './literals.js';
import type { Session } from './operand.js';

/** From 2100 on, a zone's rules repeat with the calendar, every 400 years. */
const CYCLE_START_US = 4_102_444_800_000_000n;
const CYCLE_US = 146_097n * 86_400_000_000n;

export function isUtc(zone: string): boolean {
  return /^(Etc\/)?(UTC|UCT|GMT|Zulu|Universal)$/i.test(zone);
}

/**
 * SQL that turns a local time into an instant, or an instant into a local time. It goes by PostgreSQL's offsets,
 * because DuckDB has its own copy of the time zone database, of another age and with less history.
 */
export async function shiftZone(
  sql: string,
  to: 'timestamp' | 'timestamptz',
  session: Session,
): Promise<string> {
  if (isUtc(session.timeZone)) return `cast(${sql} as ${to})`;
  const changes = await session.constants.offsetChanges();
  // A local time that is skipped takes the offset before the change, and one that is repeated the offset after.
  const shifts =
    to === 'timestamp'
      ? changes
      : changes.map(({ atSeconds, offsetSeconds }) => ({
          atSeconds: atSeconds + offsetSeconds,
          offsetSeconds: -offsetSeconds,
        }));
  const inCycle = `least(epoch_us(moment), ${CYCLE_START_US} + (epoch_us(moment) - ${CYCLE_START_US}) % ${CYCLE_US})`;
  const shifted = `moment + to_seconds(${bind('us', inCycle, searchSql(shifts))})`;
  return `cast(${bind('moment', `cast(${sql} as timestamp)`, shifted)} as ${to})`;
}

/** A binary search for the offset at `us`. The first one also holds for all earlier times. */
function searchSql(changes: readonly OffsetChange[]): string {
  const half = changes.length >> 1;
  const { atSeconds = 0, offsetSeconds = 0 } = changes[half] ?? {};
  if (half === 0) return String(offsetSeconds);
  const [before, after] = [searchSql(changes.slice(0, half)), searchSql(changes.slice(half))];
  return `case when us < ${atSeconds}000000 then ${before} else ${after} end`;
}
