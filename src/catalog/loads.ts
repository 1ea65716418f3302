import type { Column, WriteOptions } from '../model.js';
import type { StorageOptions } from '../storage/storage.js';
import type { Attempt, JobResult } from './attempt.js';
import type { WriteIntent } from './intents.js';

/** A user's path, as the call checked it. Only the catalog looks inside. */
export type SourceReference = Record<string, unknown>;

export interface SourceLocation {
  rootUri: string;
  key: string;
  options: StorageOptions;
  /** An administrator's URI may be a symlink; a path in a folder may not. */
  mayFollowLink: boolean;
}

export function locateSource(
  attempt: Attempt,
  source: SourceReference,
  storageId: number,
): Promise<SourceLocation> {
  return attempt.read.value('locate_source', source, storageId);
}

export async function parseLoadOptions(attempt: Attempt, json: string): Promise<WriteOptions | undefined> {
  return (await attempt.read.value<WriteOptions | null>('parse_load_options', json)) ?? undefined;
}

export function repeatedLoadResult(attempt: Attempt): Promise<JobResult | null> {
  return attempt.step.value('repeated_load_result');
}

/** The CSV that `copy_table` staged, in pieces of whole lines. */
export async function* stagedRows(attempt: Attempt): AsyncGenerator<string> {
  for (let afterId = 0; ;) {
    const chunks = await attempt.step.rows<{ chunkId: number; csv: string }>('next_staged_rows', afterId);
    if (chunks.length === 0) return;
    for (const chunk of chunks) {
      yield chunk.csv;
      afterId = chunk.chunkId;
    }
  }
}

export function commitLoad(attempt: Attempt, intent: WriteIntent, columns: Column[]): Promise<JobResult> {
  return attempt.step.value('commit_load', intent.id, JSON.stringify(columns));
}
