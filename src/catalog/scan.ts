import { sql } from 'kysely';
import type { Database } from '../db/database.js';
import { asMetastoreError, sqlStateOf } from '../db/errors.js';
import type { Column, Layout } from '../model.js';
import type { StorageOptions } from '../storage/storage.js';
import type { FileDescriptor } from './files.js';

export type Comparison = '=' | '<>' | '<' | '<=' | '>' | '>=';

/**
 * What holds for every row that a reader wants, so that `file_may_match` can rule files out. `type` is the
 * column's, and `value` is text as PostgreSQL prints it in UTC and ISO style.
 */
export type FileFilter =
  | { and: FileFilter[] }
  | { or: FileFilter[] }
  | { fieldId: number; type: string; test: 'is_null' | 'not_null' }
  | { fieldId: number; type: string; test: Comparison | 'starts_with'; value: string };

export const ANY_FILE: FileFilter = { and: [] };
export const NO_FILE: FileFilter = { or: [] };

export interface ScanPlan {
  snapshotId: number;
  columns: Column[];
  storage: { uri: string; options: StorageOptions };
  directory: string;
  layouts: Record<number, Layout>;
  /** Those with live rows, less those that the filter rules out. */
  files: FileDescriptor[];
}

/** Which state of a table to read: at most one of these. With none, the current one. */
export interface Moment {
  snapshotId?: number | undefined;
  /** A time, spelt as the bounds of an expiry are. */
  at?: string | undefined;
  tag?: string | undefined;
}

/** What reading a table takes, now or in the past, from one view of the catalog. */
export async function planScan(
  db: Database,
  tableName: string,
  { snapshotId, at, tag }: Moment,
  filter?: FileFilter,
): Promise<ScanPlan> {
  const { rows } = await sql<{ entry: unknown }>`
    select entry from metastore_caller.plan_scan(${tableName}, ${snapshotId}, ${at}, ${tag}, ${JSON.stringify(filter)}) as entry`
    .execute(db)
    .catch((error: unknown) => {
      throw sqlStateOf(error) === undefined ? error : asMetastoreError(error);
    });
  const [table, ...files] = rows.map((row) => row.entry) as [Omit<ScanPlan, 'files'>, ...FileDescriptor[]];
  return { ...table, files };
}
