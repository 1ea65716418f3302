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

/** Gives up what this job has written and not committed. */
export function abandonWrites(attempt: Attempt): Promise<WriteIntent[]> {
  return attempt.record.values('abandon_writes');
}

export function deadIntents(attempt: Attempt, tableId: number): Promise<WriteIntent[]> {
  return attempt.step.values('dead_intents', tableId);
}

export function dropIntent(attempt: Attempt, intent: WriteIntent): Promise<void> {
  return attempt.record.value('drop_intent', intent.id);
}
