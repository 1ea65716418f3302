import type { StoredFile } from '../storage/storage.js';
import type { Attempt, JobResult } from './attempt.js';

const keysAndSizes = (files: StoredFile[]): [string[], number[]] => [
  files.map((file) => file.key),
  files.map((file) => file.sizeBytes),
];

export function tablesOnStorage(attempt: Attempt, storageId: number): Promise<number[]> {
  return attempt.step.values('tables_on_storage', storageId);
}

export function logNewerFiles(
  attempt: Attempt,
  storageId: number,
  generation: number,
  files: StoredFile[],
): Promise<void> {
  return attempt.step.value('log_newer_files', storageId, generation, ...keysAndSizes(files));
}

export function logStrandedFiles(attempt: Attempt, storageId: number, files: StoredFile[]): Promise<void> {
  return attempt.step.value('log_stranded_files', storageId, ...keysAndSizes(files));
}

export function commitAdoption(attempt: Attempt, storageId: number, generation: number): Promise<JobResult> {
  return attempt.step.value('commit_adoption', storageId, generation);
}
