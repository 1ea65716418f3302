import type { ColumnStatistics } from '../model.js';
import type { Attempt } from './attempt.js';
import { pagesAfter } from './pages.js';
import type { ListedFile } from './sweeps.js';

export interface RecordedFile extends ListedFile {
  crc32?: number | null;
  hasChangedStatistics?: boolean | null;
  /** For a data file, in a deep check. */
  content?: { layoutId: number; recordCount: number; statistics: ColumnStatistics[] } | null;
}

export function tablesToVerify(attempt: Attempt): Promise<number[]> {
  return attempt.step.values('tables_to_verify');
}

export function filesToVerify(
  attempt: Attempt,
  tableId: number,
  isDeep: boolean,
): AsyncGenerator<RecordedFile[]> {
  return pagesAfter<RecordedFile>((last) =>
    attempt.step.values('next_files_to_verify', tableId, last?.path ?? '', isDeep),
  );
}

/** The table's files in the fail-safe. Their paths are below the storage's root. */
export function heldFilesToVerify(attempt: Attempt, tableId: number): AsyncGenerator<RecordedFile[]> {
  return pagesAfter<RecordedFile & { id: number }>((last) =>
    attempt.step.rows('next_held_files_to_verify', tableId, last?.id ?? 0),
  );
}

/** Each difference, in words. */
export function wrongTableStatistics(attempt: Attempt, tableId: number): Promise<string[]> {
  return attempt.step.values('wrong_table_statistics', tableId);
}
