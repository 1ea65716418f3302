import type { StorageRecord } from '../catalog/storages.js';
import { readMarker, removeMarker } from '../storage/marker.js';
import { openStorage } from '../storage/open.js';
import type { Action } from './action.js';

/** Gives up the root of a removed storage, unless someone has claimed or written to it since. */
export const removeStorage: Action<StorageRecord> = async (job) => {
  const { uri, options, catalogId, id, generation } = job.plan;
  const storage = await openStorage(uri, options);
  job.defer(() => storage.close());
  const marker = await readMarker(storage);
  const isOurs =
    marker?.catalog_id === catalogId && marker.storage_id === id && marker.generation <= generation;
  if (isOurs) await removeMarker(storage);
  return { released: isOurs };
};
