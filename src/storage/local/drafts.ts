import { randomUUID } from 'node:crypto';
import { lstat, opendir, rm } from 'node:fs/promises';
import type { UnfinishedUpload } from '../storage.js';
import { ifPresent } from './directories.js';

const DRAFT_NAME = /^\.[0-9a-f-]{36}\.tmp$/;
/** A write takes far less. One that loses its draft all the same fails, and harms nothing. */
const ABANDONED_AFTER_MS = 60 * 60 * 1000;

/** What an atomic write calls its file until it is whole. */
export function newDraftName(): string {
  return `.${randomUUID()}.tmp`;
}

/** Those at the root. A draft in a table's directory goes with the other leftovers of its job. */
export async function* abandonedDrafts(root: string): AsyncIterable<UnfinishedUpload> {
  for await (const { name } of await opendir(root)) {
    const stats = DRAFT_NAME.test(name) ? await ifPresent(lstat(root + name)) : undefined;
    if (stats?.isFile() && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS)
      yield { key: name, uploadId: name, startedAt: stats.mtime };
  }
}

export async function removeDraft(root: string, name: string): Promise<void> {
  if (DRAFT_NAME.test(name)) await rm(root + name, { force: true });
}
