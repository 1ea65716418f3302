import type { DeleteFile } from '../../model.js';
import type { Engine } from '../engine.js';
import { inlineTable, parquetSource } from '../sql-text.js';
import { writeDeleteFile } from './write-deletes.js';

/** One delete file with the entries that these have for the targets, under the targets' present URIs. */
export function mergeDeleteFiles(
  engine: Engine,
  deletePaths: readonly string[],
  targets: readonly { fileName: string; uri: string }[],
): Promise<DeleteFile> {
  const rows = targets.map(({ fileName, uri }) => [fileName, uri]);
  return writeDeleteFile(
    engine,
    `select target.uri as file_path, entry.c1 as pos
    from ${parquetSource(deletePaths, 2, { alias: 'entry' })}
    join ${inlineTable('target', ['file_name', 'uri'], rows)} on target.file_name = split_part(entry.c0, '/', -1)`,
  );
}
