import { existsSync } from 'node:fs';
import { realpath, rmdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { attempt } from './failures.js';
import { parentPrefix } from './keys.js';
import { ifPresent } from './local/directories.js';
import type { Storage } from './storage.js';

const FILE_SCHEME = 'file://';

function localPathOf(uri: string): string | undefined {
  return uri.startsWith(FILE_SCHEME) ? uri.slice(FILE_SCHEME.length) : undefined;
}

/** The URIs of the directories that really hold a root, which need not exist yet. */
export async function enclosingRoots(uri: string): Promise<string[]> {
  const path = localPathOf(uri);
  const real = path && (await attempt('resolve', uri, () => resolveLinks(path)));
  const top = real ? `${FILE_SCHEME}/` : uri.slice(0, uri.indexOf('/', 's3://'.length) + 1);
  const roots: string[] = [];
  for (let root = real ? FILE_SCHEME + join(real, '/') : uri; root !== top; roots.push(root)) {
    root = parentPrefix(root);
  }
  return roots;
}

async function resolveLinks(path: string): Promise<string> {
  return (await ifPresent(realpath(path))) ?? join(await resolveLinks(dirname(path)), basename(path));
}

/** Prepares a root, and returns what removes it again if it is new and still empty. */
export async function prepareRootReversibly(storage: Storage): Promise<() => Promise<void>> {
  const path = localPathOf(storage.uri);
  const isNew = path !== undefined && !existsSync(path);
  await storage.prepareRoot();
  return async () => {
    if (isNew) await rmdir(path).catch(() => undefined);
  };
}
