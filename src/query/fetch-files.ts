import { posix } from 'node:path';
import pMap from 'p-map';
import type { FileDescriptor } from '../catalog/files.js';
import { MetastoreError, SqlState } from '../errors.js';
import type { Layout, ReadableFile } from '../model.js';
import type { Engine } from '../parquet/engine.js';
import type { Storage } from '../storage/storage.js';

const DOWNLOADS_IN_FLIGHT = 16;

interface StoredTable {
  files: Storage;
  directory: string;
  layouts: Record<number, Layout>;
}

/** Finds local paths for data files and their delete files. Each remote file is copied once, into scratch. */
export async function fetchFiles(
  engine: Engine,
  table: StoredTable,
  files: readonly FileDescriptor[],
): Promise<ReadableFile[]> {
  const paths = new Set(files.flatMap((file) => [file, ...file.deletes].map(({ path }) => path)));
  const localPaths = await fetchAll(engine, table, paths);
  const localPathOf = ({ path }: { path: string }): string => localPaths.get(path) ?? lacking(path);
  return files.map((file) => ({
    id: file.id,
    fileName: posix.basename(file.path),
    localPath: localPathOf(file),
    layout: table.layouts[file.layoutId] ?? lacking(`the layout of ${file.path}`),
    loadSnapshot: file.loadSnapshot,
    expiredLoads: file.expiredLoads,
    deletePaths: file.deletes.map(localPathOf),
  }));
}

/** A failure waits for the downloads in flight, which would otherwise outlive the scratch directory. */
async function fetchAll(
  engine: Engine,
  table: StoredTable,
  paths: Set<string>,
): Promise<Map<string, string>> {
  const localPaths = new Map<string, string>();
  const failures: unknown[] = [];
  const fetch = async (path: string): Promise<void> => {
    if (failures.length > 0) return;
    try {
      engine.signal?.throwIfAborted();
      const sparePath = engine.scratchPath('.parquet');
      localPaths.set(path, await table.files.readablePath(table.directory + path, sparePath));
    } catch (error) {
      failures.push(error);
    }
  };
  await pMap(paths, fetch, { concurrency: DOWNLOADS_IN_FLIGHT });
  if (failures.length > 0) throw failures[0];
  return localPaths;
}

function lacking(what: string): never {
  throw new MetastoreError(SqlState.internal, 'the plan of a read is incomplete', {
    detail: `It lacks ${what}.`,
    hint: 'Try again.',
  });
}
