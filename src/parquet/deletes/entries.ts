import type { ReadableFile } from '../../model.js';
import { inlineTable, parquetSource } from '../sql-text.js';

/** A SELECT of the deleted positions, `pos`, of each data file, which is known by its `ordinal` in the list. */
export function entriesSql(files: readonly Pick<ReadableFile, 'fileName' | 'deletePaths'>[]): string {
  const paths = [...new Set(files.flatMap((file) => file.deletePaths))];
  if (paths.length === 0) return 'select 0 as ordinal, 0::bigint as pos where false';
  const pathIndexes = new Map(paths.map((path, index) => [path, index]));
  const pairs = files.flatMap(({ fileName, deletePaths }, ordinal) =>
    deletePaths.map((path) => [ordinal, fileName, pathIndexes.get(path) ?? -1]),
  );
  return `select pair.ordinal, entry.c1 as pos
    from ${parquetSource(paths, 2, { alias: 'entry' })}
    join ${inlineTable('pair', ['ordinal', 'file_name', 'path_index'], pairs)}
      on pair.path_index = entry.file_index and pair.file_name = split_part(entry.c0, '/', -1)`;
}
