import { checkNewFolder, commitFolder } from '../catalog/storages.js';
import type { Action } from './action.js';
import { openGuardedStorage } from './shared/guarded-storage.js';

export const addFolder: Action<{ storageId: number; path: string }> = async (job) => {
  await checkNewFolder(job.attempt, job.plan);
  const storage = await openGuardedStorage(job, job.plan.storageId);
  await storage.files.makeDirectory(job.plan.path);
  return commitFolder(job.attempt);
};
