import { sql } from 'kysely';
import type { Database } from '../db/database.js';

export interface OffsetChange {
  /** Since 1970. */
  atSeconds: number;
  /** East of UTC, from then on. */
  offsetSeconds: number;
}

/** Finding a zone's changes takes a search through seven centuries, so the latest zone's are kept. */
const latest = new WeakMap<Database, { zone: string; changes: OffsetChange[] }>();

export async function offsetChanges(db: Database, zone: string): Promise<OffsetChange[]> {
  const known = latest.get(db);
  if (known?.zone === zone) return known.changes;
  const { rows } = await sql<OffsetChange>`
    select at_seconds as "atSeconds", offset_seconds as "offsetSeconds"
    from metastore_private.offset_changes(${zone}) order by 1`.execute(db);
  latest.set(db, { zone, changes: rows });
  return rows;
}
