import type { DataFile, DeleteFile, LoadRows, Partition } from '../model.js';
import type { Attempt } from './attempt.js';
import type { DeleteEntry } from './files.js';

/** A directory that the catalog knows a job may write to. */
export interface WriteIntent {
  id: number;
  tableId: number;
  /** Below the table's directory. It ends in `/`. */
  directory: string;
}

export interface NewDeleteFile extends DeleteFile {
  partition: Partition;
  /** An entry without a `fileId` is for the first file of the same intent. */
  entries: (DeleteEntry | LoadRows)[];
  /** The delete file whose place in history it takes. */
  replacesFileId?: number;
}

export type NewFile = DataFile | NewDeleteFile;

/** `path` is below the table's directory. */
export type StagedFile = Omit<NewFile, 'localPath'> & { path: string };

export function declareWrite(attempt: Attempt, tableId: number): Promise<WriteIntent> {
  return attempt.step.value('declare_write', tableId);
}

export function stageFiles(attempt: Attempt, intent: WriteIntent, files: StagedFile[]): Promise<void> {
  return attempt.step.value('stage_files', intent.id, JSON.stringify(files));
}

/** Gives up what this job has written and not committed. */
export function abandonWrites(attempt: Attempt, only?: WriteIntent): Promise<WriteIntent[]> {
  return attempt.record.values('abandon_writes', only?.id);
}

export function deadIntents(attempt: Attempt, tableId: number): Promise<WriteIntent[]> {
  return attempt.step.values('dead_intents', tableId);
}

export function dropIntent(attempt: Attempt, intent: WriteIntent): Promise<void> {
  return attempt.record.value('drop_intent', intent.id);
}
