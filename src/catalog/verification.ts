import type { ColumnStatistics } from '../model.js';
import type { Attempt } from './attempt.js';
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

export async function* filesToVerify(
  attempt: Attempt,
  tableId: number,
  isDeep: boolean,
): AsyncGenerator<RecordedFile[]> {
  for (let afterPath = ''; ;) {
    const files = await attempt.step.values<RecordedFile>('next_files_to_verify', tableId, afterPath, isDeep);
    const last = files.at(-1);
    if (!last) return;
    yield files;
    afterPath = last.path;
  }
}

/** The table's files in the fail-safe. Their paths are below the storage's root. */
export async function* heldFilesToVerify(attempt: Attempt, tableId: number): AsyncGenerator<RecordedFile[]> {
  for (let afterId = 0; ;) {
    const files = await attempt.step.rows<RecordedFile & { id: number }>(
      'next_held_files_to_verify',
      tableId,
      afterId,
    );
    const last = files.at(-1);
    if (!last) return;
    yield files;
    afterId = last.id;
  }
}

/** Each difference, in words. */
export function wrongTableStatistics(attempt: Attempt, tableId: number): Promise<string[]> {
  return attempt.step.values('wrong_table_statistics', tableId);
}
