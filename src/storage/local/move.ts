import { MOVE_SOURCE_MISSING, MOVE_TARGET_TAKEN, collectFailures } from '../bulk.js';
import { parentPrefix, requireKey } from '../keys.js';
import type { KeyFailure, Move } from '../storage.js';
import { deleteFiles } from './delete.js';
import { CONCURRENCY, Directories } from './directories.js';
import { linkIfFree } from './write.js';

export async function moveFiles(root: string, moves: readonly Move[]): Promise<KeyFailure[]> {
  const directories = new Directories(root);
  await directories.requireRoot();
  const linked: string[] = [];
  const failures = await collectFailures(
    moves,
    (move) => move.from,
    CONCURRENCY,
    async (move) => {
      await linkTarget(directories, move);
      linked.push(move.from);
    },
  );
  // The new names reach the disk before the old ones go, so a power cut leaves at least one.
  await directories.sync();
  return failures.concat(await deleteFiles(root, linked));
}

async function linkTarget(directories: Directories, { from, to }: Move): Promise<void> {
  if (requireKey(from) === requireKey(to)) throw new Error(MOVE_TARGET_TAKEN);
  const source = await directories.inspect(from);
  if (!source) {
    if ((await directories.inspect(to))?.isFile()) return;
    throw new Error(MOVE_SOURCE_MISSING);
  }
  if (!source.isFile()) throw new Error('not a regular file');

  const { root } = directories;
  if (await directories.writeIn(parentPrefix(to), () => linkIfFree(root + from, root + to))) return;
  // An interrupted move leaves one file with both names.
  const target = await directories.inspect(to);
  const isSameFile = target?.ino === source.ino && target.dev === source.dev && target.nlink > 1;
  if (!isSameFile) throw new Error(MOVE_TARGET_TAKEN);
}
