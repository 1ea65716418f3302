import type { SourceReference } from '../catalog/loads.js';
import { commitTable } from '../catalog/tables.js';
import type { SourceColumn } from '../model.js';
import { readColumns } from '../parquet/read-columns.js';
import type { Action, Job } from './action.js';
import { openGuardedStorage } from './shared/guarded-storage.js';
import { withEngine } from './shared/scratch.js';
import { missingSource, openSource, sourceFiles } from './shared/sources.js';

type Plan = { storageId: number } & ({ columns: SourceColumn[] } | { source: SourceReference });

export const addTable: Action<Plan> = async (job) => {
  const { plan } = job;
  const columns = 'columns' in plan ? plan.columns : await columnsOfFile(job, plan.source, plan.storageId);
  return commitTable(job.attempt, columns);
};

/** For a directory, any one of its files. */
async function columnsOfFile(
  job: Job,
  reference: SourceReference,
  storageId: number,
): Promise<SourceColumn[]> {
  const { record } = await openGuardedStorage(job, storageId);
  const source = await openSource(job, reference, storageId);
  for await (const { key } of sourceFiles(source)) {
    return withEngine(job, record, async (engine) => {
      const localPath = await source.storage.readablePath(key, engine.scratchPath('.parquet'));
      return readColumns(engine, { localPath, name: source.storage.uri + key });
    });
  }
  throw missingSource(source);
}
