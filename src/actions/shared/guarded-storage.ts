import { describeStorage, nextMarker, type StorageRecord } from '../../catalog/storages.js';
import { MetastoreError, SqlState } from '../../errors.js';
import { isDiskFull } from '../../storage/failures.js';
import { readMarker, writeMarker, type Marker } from '../../storage/marker.js';
import { openStorage } from '../../storage/open.js';
import type { Storage } from '../../storage/storage.js';
import type { Job } from '../action.js';

/** A storage whose marker showed it to be mounted, ours, and no newer than the catalog. */
export interface GuardedStorage {
  files: Storage;
  record: StorageRecord;
}

const openedByJob = new WeakMap<Job, Map<number, Promise<GuardedStorage>>>();
const stamped = new WeakSet<GuardedStorage>();

/** Opens each storage once for a job. Unless the job is a dry run, the marker records that it wrote. */
export function openGuardedStorage(job: Job, storageId: number): Promise<GuardedStorage> {
  const opened = openedByJob.get(job) ?? new Map<number, Promise<GuardedStorage>>();
  const storage = opened.get(storageId) ?? openAndStamp(job, storageId);
  openedByJob.set(job, opened.set(storageId, storage));
  return storage;
}

async function openAndStamp(job: Job, storageId: number): Promise<GuardedStorage> {
  const storage = await openUnchecked(job, storageId);
  await checkNotRestored(job, storage);
  if (job.isDryRun) return storage;
  await stampUnlessFull(job, storage);
  // Again at the end, so that a backup taken while this job ran is also seen to be behind.
  job.defer(async () => {
    await checkNotRestored(job, storage);
    await stampUnlessFull(job, storage);
  });
  return storage;
}

export async function openUnchecked(job: Job, storageId: number): Promise<GuardedStorage> {
  const record = await describeStorage(job.attempt, storageId);
  const files = await openStorage(record.uri, record.options);
  job.defer(() => {
    files.close();
  });
  return { files, record };
}

async function stampMarker(job: Job, storage: GuardedStorage): Promise<void> {
  await writeMarker(storage.files, await nextMarker(job.attempt, storage.record.id));
  stamped.add(storage);
}

/** A full disk must not stop the job that would free it. The stamp matters only to files that are added. */
async function stampUnlessFull(job: Job, storage: GuardedStorage): Promise<void> {
  await stampMarker(job, storage).catch((error: unknown) => {
    if (!isDiskFull(error)) throw error;
  });
}

export async function stampBeforeWriting(job: Job, storage: GuardedStorage): Promise<void> {
  if (!stamped.has(storage)) await stampMarker(job, storage);
}

/** Without its marker, a storage may be an empty mount point on which every file looks deleted. */
export async function requireMarker({ files, record }: GuardedStorage): Promise<Marker> {
  const marker = await readMarker(files);
  if (marker?.catalog_id === record.catalogId && marker.storage_id === record.id) return marker;
  throw new MetastoreError(
    SqlState.storageFailure,
    `storage "${record.name}" is not where the catalog expects it`,
    {
      detail: marker
        ? `The marker in ${record.uri} belongs to another catalog or storage.`
        : `${record.uri} has no marker file .pg-metastore.json.`,
      hint: 'Check that the right disk is mounted, or the right bucket is reached, on every worker.',
    },
  );
}

async function checkNotRestored(job: Job, storage: GuardedStorage): Promise<void> {
  // The marker is read first: the catalog moves ahead of it, and never the other way round.
  const marker = await requireMarker(storage);
  const { generation, name } = await describeStorage(job.attempt, storage.record.id);
  if (marker.generation <= generation) return;
  throw new MetastoreError(SqlState.wrongState, `the catalog is older than storage "${name}"`, {
    detail:
      `The storage was last written at snapshot ${String(marker.snapshot_id)}, by a job that this catalog ` +
      'does not know. It was probably restored from a backup, and would take newer files for orphans.',
    hint: `Review the difference and go on with: SELECT metastore.adopt_storage('${name.replaceAll("'", "''")}');`,
  });
}
