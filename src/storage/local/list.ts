import { lstat, opendir } from 'node:fs/promises';
import type { StoredFile } from '../storage.js';
import { Directories, ifPresent } from './directories.js';

const ENTRIES_PER_BATCH = 256;

export async function* listFiles(root: string, prefix: string): AsyncIterable<StoredFile> {
  const directories = new Directories(root);
  await directories.requireRoot();
  if (!(await directories.exists(prefix))) return;
  let batch: string[] = [];
  for await (const key of walk(root, prefix)) {
    if (batch.push(key) < ENTRIES_PER_BATCH) continue;
    yield* await describe(root, batch);
    batch = [];
  }
  yield* await describe(root, batch);
}

async function* walk(root: string, prefix: string): AsyncIterable<string> {
  const directory = await ifPresent(opendir(root + prefix, { bufferSize: ENTRIES_PER_BATCH }));
  for await (const entry of directory ?? []) {
    if (entry.isFile()) yield prefix + entry.name;
    else if (entry.isDirectory()) yield* walk(root, `${prefix}${entry.name}/`);
  }
}

/** Leaves out the files that have gone since their directory was read. */
async function describe(root: string, keys: string[]): Promise<StoredFile[]> {
  const found = await Promise.all(keys.map((key) => ifPresent(lstat(root + key))));
  return keys.flatMap((key, index) => {
    const stats = found[index];
    return stats?.isFile() ? { key, sizeBytes: stats.size, modifiedAt: stats.mtime } : [];
  });
}
