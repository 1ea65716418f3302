import { unlink } from 'node:fs';
import { collectFailures } from '../bulk.js';
import { reasonOf } from '../failures.js';
import { NOT_CANONICAL, isCanonicalKey, parentPrefix } from '../keys.js';
import type { KeyFailure } from '../storage.js';
import { CONCURRENCY, Directories, isMissing } from './directories.js';

// More than the thread pool runs, so that a thread never waits for the event loop to feed it.
const UNLINKS_IN_FLIGHT = 64;

export async function deleteFiles(root: string, keys: readonly string[]): Promise<KeyFailure[]> {
  const directories = new Directories(root);
  await directories.requireRoot();
  const prefixes = [...new Set(keys.filter(isCanonicalKey).map(parentPrefix))];
  const refused = await collectFailures(prefixes, String, CONCURRENCY, (prefix) =>
    directories.exists(prefix),
  );
  const reasons = new Map(refused.map(({ key, reason }) => [key, reason]));

  const failures: KeyFailure[] = [];
  const safeKeys: string[] = [];
  for (const key of keys) {
    const reason = isCanonicalKey(key) ? reasons.get(parentPrefix(key)) : NOT_CANONICAL;
    if (reason === undefined) safeKeys.push(key);
    else failures.push({ key, reason });
  }
  return failures.concat(await unlinkAll(root, safeKeys));
}

/** Uses callbacks, because this is the hottest loop of a deletion and needs no promise for each file. */
async function unlinkAll(root: string, keys: readonly string[]): Promise<KeyFailure[]> {
  const failures: KeyFailure[] = [];
  let next = 0;
  const unlinkRest = (done: () => void): void => {
    const key = keys[next++];
    if (key === undefined) {
      done();
      return;
    }
    unlink(root + key, (error) => {
      if (error && !isMissing(error)) failures.push({ key, reason: reasonOf(error) });
      unlinkRest(done);
    });
  };
  await Promise.all(Array.from({ length: UNLINKS_IN_FLIGHT }, () => new Promise<void>(unlinkRest)));
  return failures;
}
