import type { Action } from './action.js';
import { addFiles } from './add-files.js';
import { addFolder } from './add-folder.js';
import { addStorage } from './add-storage.js';
import { addTable } from './add-table.js';
import { copyTable } from './copy-table.js';
import { deleteExpiredFiles } from './delete-expired-files.js';

/** By job kind. Each action declares the plan that its SQL function writes. */
export const actions = {
  add_files: addFiles,
  add_folder: addFolder,
  add_storage: addStorage,
  add_table: addTable,
  copy_table: copyTable,
  delete_expired_files: deleteExpiredFiles,
} satisfies Record<string, Action<never>> as Record<string, Action | undefined>;
