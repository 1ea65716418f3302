import { posix } from 'node:path';
import type { FileDescriptor } from '../catalog/files.js';
import type { ScanPlan } from '../catalog/scan.js';
import { forEachConcurrently } from '../concurrency.js';
import { MetastoreError, SqlState } from '../errors.js';
import type { Layout, ReadableFile } from '../model.js';
import type { Engine } from '../parquet/engine.js';
import { openStorage } from '../storage/open.js';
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
  const localPaths = new Map<string, string>();
  await forEachConcurrently(paths, DOWNLOADS_IN_FLIGHT, async (path) => {
    engine.signal?.throwIfAborted();
    const sparePath = engine.scratchPath('.parquet');
    localPaths.set(path, await table.files.readablePath(table.directory + path, sparePath));
  });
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

/** Like `fetchFiles`, for a reader that has not opened the table's storage. */
export async function fetchPlanned(engine: Engine, plan: ScanPlan): Promise<ReadableFile[]> {
  const storage = await openStorage(plan.storage.uri, plan.storage.options);
  try {
    return await fetchFiles(engine, { ...plan, files: storage }, plan.files);
  } finally {
    storage.close();
  }
}

function lacking(what: string): never {
  throw new MetastoreError(SqlState.internal, 'the plan of a read is incomplete', {
    detail: `It lacks ${what}.`,
    hint: 'Try again.',
  });
}
