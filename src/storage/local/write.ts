import { constants, copyFile, link, open, rename, rm } from 'node:fs/promises';
import { codeOf } from '../failures.js';
import { parentPrefix, requireKey } from '../keys.js';
import { Directories, inspect, syncPath } from './directories.js';
import { newDraftName } from './drafts.js';

const NO_HARD_LINKS = new Set<string | undefined>(['EPERM', 'ENOTSUP', 'ENOSYS']);

/** Gives a file a new name unless that is taken. Unlike a rename, a link cannot overwrite. */
export async function linkIfFree(source: string, target: string): Promise<boolean> {
  try {
    await link(source, target);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    if (!NO_HARD_LINKS.has(codeOf(error))) throw error;
    if (await inspect(target)) return false;
    await rename(source, target);
  }
  return true;
}

export async function writeAtomically(
  root: string,
  key: string,
  content: Uint8Array,
  exclusive: boolean,
): Promise<boolean> {
  const directories = new Directories(root);
  const prefix = parentPrefix(requireKey(key));
  const draft = root + prefix + newDraftName();
  const handle = await directories.writeIn(prefix, () => open(draft, 'wx'));
  try {
    await handle.writeFile(content);
    await handle.sync();
    if (!exclusive) await rename(draft, root + key);
    else if (!(await linkIfFree(draft, root + key))) return false;
  } finally {
    await handle.close();
    await rm(draft, { force: true });
  }
  await directories.sync();
  return true;
}

/** Moves a file in, or copies it from another disk. The caller flushes the directories. */
export async function storeFile(directories: Directories, localPath: string, key: string): Promise<void> {
  const target = directories.root + requireKey(key);
  await directories.writeIn(parentPrefix(key), () =>
    rename(localPath, target).catch((error: unknown) => {
      if (codeOf(error) !== 'EXDEV') throw error;
      return copyFile(localPath, target, constants.COPYFILE_EXCL);
    }),
  );
  await syncPath(target);
}
