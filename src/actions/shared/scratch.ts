import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { StorageRecord } from '../../catalog/storages.js';
import { Engine } from '../../parquet/engine.js';
import type { Job } from '../action.js';

const FILE_SCHEME = 'file://';

/** DuckDB needs a disk, so a storage whose `tmp_uri` is on S3 uses the system's temporary directory. */
function scratchRoot({ tmpUri, catalogId }: StorageRecord): string {
  const parent = tmpUri.startsWith(FILE_SCHEME) ? tmpUri.slice(FILE_SCHEME.length) : tmpdir();
  return join(parent, `pg-metastore-${catalogId}`);
}

/** A Parquet engine, with local space, that lasts as long as the attempt. */
export async function openEngine(job: Job, storage: StorageRecord): Promise<Engine> {
  const { jobId, number, signal } = job.attempt;
  const root = scratchRoot(storage);
  await mkdir(root, { recursive: true });
  const scratchDir = await mkdtemp(join(root, `job-${String(jobId)}-${String(number)}-`));
  job.defer(() => rm(scratchDir, { recursive: true, force: true }));
  const engine = await Engine.open({ scratchDir, signal });
  job.defer(() => {
    engine.close();
  });
  return engine;
}
