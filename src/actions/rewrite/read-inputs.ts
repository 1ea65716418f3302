import type { FileDescriptor } from '../../catalog/files.js';
import type { Layout, ReadableFile } from '../../model.js';
import type { Engine } from '../../parquet/engine.js';
import { fetchFiles } from '../../query/fetch-files.js';
import { uriOf, type OpenTable } from '../shared/open-table.js';
import { checkChecksums } from './checks.js';

/** Local copies of data files and their delete files, each checked against its recorded CRC-32. */
export async function readInputs(
  engine: Engine,
  table: OpenTable,
  layouts: Record<number, Layout>,
  files: FileDescriptor[],
): Promise<ReadableFile[]> {
  const readable = await fetchFiles(
    engine,
    { files: table.storage.files, directory: table.directory, layouts },
    files,
  );
  const recordedByLocalPath = new Map(
    readable.flatMap(({ localPath, deletePaths }, index) => {
      const recorded = files[index] ? [files[index], ...files[index].deletes] : [];
      return [localPath, ...deletePaths].map((path, position) => [path, recorded[position]] as const);
    }),
  );
  await checkChecksums(
    [...recordedByLocalPath].map(([localPath, file]) => ({
      localPath,
      uri: uriOf(table, file?.path ?? ''),
      crc32: file?.crc32 ?? NaN,
    })),
  );
  return readable;
}

/** For a file that is read by itself. Returns a local path. */
export async function readChecked(
  engine: Engine,
  table: OpenTable,
  key: string,
  crc32: number,
): Promise<string> {
  const { files } = table.storage;
  const localPath = await files.readablePath(key, engine.scratchPath('.parquet'));
  await checkChecksums([{ localPath, uri: files.uri + key, crc32 }]);
  return localPath;
}
