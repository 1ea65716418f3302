import type { DataFile } from '../model.js';
import type { Attempt } from './attempt.js';

/** A directory that the catalog knows a job may write to. */
export interface WriteIntent {
  id: number;
  tableId: number;
  /** Below the table's directory. It ends in `/`. */
  directory: string;
}

export interface StagedFile extends Omit<DataFile, 'localPath'> {
  /** Below the table's directory. */
  path: string;
}

export function declareWrite(attempt: Attempt, tableId: number): Promise<WriteIntent> {
  return attempt.step.value('declare_write', tableId);
}

export function stageFiles(attempt: Attempt, intent: WriteIntent, files: StagedFile[]): Promise<void> {
  return attempt.step.value('stage_files', intent.id, JSON.stringify(files));
}

/** Gives up this job's intents or, with a table, those that dead attempts left there. */
export function abandonWrites(attempt: Attempt, tableId?: number): Promise<WriteIntent[]> {
  return attempt.record.values('abandon_writes', tableId);
}

export function dropIntent(attempt: Attempt, intent: WriteIntent): Promise<void> {
  return attempt.record.value('drop_intent', intent.id);
}

export function queueLeftovers(
  attempt: Attempt,
  intent: WriteIntent,
  files: { path: string; sizeBytes: number }[],
): Promise<void> {
  const paths = files.map((file) => file.path);
  const sizes = files.map((file) => file.sizeBytes);
  return attempt.record.value('queue_leftovers', intent.tableId, paths, sizes);
}
