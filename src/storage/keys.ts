import { MetastoreError, SqlState } from '../errors.js';

// Neither a NUL nor half a surrogate pair survives the trip to a file name.
const FLAW = /(?:^|\/)\.{0,2}(?:\/|$)|[\0\p{Surrogate}]/u;

export const NOT_CANONICAL = 'the key is not a canonical path below the root of the storage';

/** True for a relative path with no empty, `.` or `..` segment. */
export function isCanonicalKey(key: string): boolean {
  return !FLAW.test(key);
}

export function requireKey(key: string): string {
  if (isCanonicalKey(key)) return key;
  throw new MetastoreError(SqlState.badArgument, NOT_CANONICAL, {
    detail: JSON.stringify(key),
    hint: 'Give a relative path with no empty, "." or ".." segment.',
  });
}

/** A prefix is empty, or a key followed by `/`. */
export function requirePrefix(prefix: string): string {
  if (prefix === '' || (prefix.endsWith('/') && isCanonicalKey(prefix.slice(0, -1)))) return prefix;
  throw new MetastoreError(SqlState.badArgument, 'not a directory below the root of the storage', {
    detail: JSON.stringify(prefix),
    hint: 'Give a relative path that ends in "/" and has no empty, "." or ".." segment.',
  });
}

/** The prefix of the directory that holds a key or another prefix. */
export function parentPrefix(keyOrPrefix: string): string {
  return keyOrPrefix.slice(0, keyOrPrefix.lastIndexOf('/', keyOrPrefix.length - 2) + 1);
}
