import { sql } from 'kysely';
import type { Database } from '../db/database.js';
import { asMetastoreError, sqlStateOf } from '../db/errors.js';
import type { Column, Layout } from '../model.js';
import type { StorageOptions } from '../storage/storage.js';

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

export interface ScanFile {
  key: string;
  sizeBytes: number;
  layout: Layout;
}

export interface ScanPlan {
  snapshotId: number;
  columns: Column[];
  storage: { uri: string; options: StorageOptions };
  files: ScanFile[];
}

/** Which state of a table to read: at most one of these. With none, the current one. */
export interface Moment {
  snapshotId?: number | undefined;
  /** A time, spelt as the bounds of an expiry are. */
  at?: string | undefined;
  tag?: string | undefined;
}

type TableEntry = Omit<ScanPlan, 'files'> & { layouts: Record<number, Layout> };
type FileEntry = Omit<ScanFile, 'layout'> & { layoutId: number };

/** What reading a table takes, now or in the past, from one view of the catalog. */
export async function planScan(
  db: Database,
  tableName: string,
  { snapshotId, at, tag }: Moment,
): Promise<ScanPlan> {
  const { rows } = await sql<{ entry: unknown }>`
    select entry from metastore_caller.plan_scan(${tableName}, ${snapshotId}, ${at}, ${tag}) as entry`
    .execute(db)
    .catch((error: unknown) => {
      throw sqlStateOf(error) === undefined ? error : asMetastoreError(error);
    });
  const [{ layouts, ...table }, ...files] = rows.map((row) => row.entry) as [TableEntry, ...FileEntry[]];
  return {
    ...table,
    files: files.map(({ layoutId, ...file }) => ({ ...file, layout: layouts[layoutId] ?? table.columns })),
  };
}
