import type { Action } from './action.js';
import { addFiles } from './add-files.js';
import { addFolder } from './add-folder.js';
import { addStorage } from './add-storage.js';
import { addTable } from './add-table.js';
import { adoptStorage } from './adopt-storage.js';
import { cleanup } from './cleanup.js';
import { copyTable } from './copy-table.js';
import { deleteExpiredFiles } from './delete-expired-files.js';
import { deleteFrom } from './delete-from.js';
import { emptyFailSafe } from './empty-fail-safe.js';
import { expireSnapshots } from './expire-snapshots.js';
import { publish, publishIceberg } from './publish-iceberg.js';
import { removeOrphanFiles } from './remove-orphan-files.js';
import { removeStorage } from './remove-storage.js';
import { rewriteDataFiles } from './rewrite-data-files.js';
import { rewriteManifests } from './rewrite-manifests.js';
import { rewritePositionDeleteFiles } from './rewrite-position-delete-files.js';
import { truncateTable } from './truncate-table.js';
import { undo } from './undo.js';
import { vacuumDropTable } from './vacuum-drop-table.js';
import { vacuumTable } from './vacuum-table.js';
import { vacuumTemporaryFiles } from './vacuum-temporary-files.js';
import { verify } from './verify.js';

/** By job kind. Each action declares the plan that its SQL function writes. */
export const actions = {
  add_files: addFiles,
  add_folder: addFolder,
  add_storage: addStorage,
  add_table: addTable,
  adopt_storage: adoptStorage,
  cleanup,
  copy_table: copyTable,
  delete_expired_files: deleteExpiredFiles,
  delete_from: deleteFrom,
  empty_fail_safe: emptyFailSafe,
  expire_snapshots: expireSnapshots,
  publish,
  publish_iceberg: publishIceberg,
  remove_orphan_files: removeOrphanFiles,
  remove_storage: removeStorage,
  rewrite_data_files: rewriteDataFiles,
  rewrite_manifests: rewriteManifests,
  rewrite_position_delete_files: rewritePositionDeleteFiles,
  truncate_table: truncateTable,
  undo,
  vacuum_drop_table: vacuumDropTable,
  vacuum_table: vacuumTable,
  vacuum_temporary_files: vacuumTemporaryFiles,
  verify,
} satisfies Record<string, Action<never>> as Record<string, Action | undefined>;
