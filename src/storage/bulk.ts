import pMap from 'p-map';
import { reasonOf } from './failures.js';
import type { KeyFailure } from './storage.js';

export const MOVE_TARGET_TAKEN = 'another file is already at the target of the move';
export const MOVE_SOURCE_MISSING = 'the file is missing';

/** Works on every item, and reports those that failed instead of raising. */
export async function collectFailures<T>(
  items: readonly T[],
  keyOf: (item: T) => string,
  concurrency: number,
  work: (item: T) => Promise<unknown>,
): Promise<KeyFailure[]> {
  const failures: KeyFailure[] = [];
  const tryItem = async (item: T): Promise<void> => {
    try {
      await work(item);
    } catch (error) {
      failures.push({ key: keyOf(item), reason: reasonOf(error) });
    }
  };
  await pMap(items, tryItem, { concurrency });
  return failures;
}

/** Stops at the first error, but raises it only once no write is in flight, so that clean-up misses none. */
export async function allOrRaise<T>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const errors: unknown[] = [];
  const tryItem = async (item: T): Promise<void> => {
    if (errors.length === 0) await work(item).catch((error: unknown) => errors.push(error));
  };
  await pMap(items, tryItem, { concurrency });
  if (errors.length > 0) throw errors[0];
}
