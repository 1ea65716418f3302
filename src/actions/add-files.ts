import { rm } from 'node:fs/promises';
import { reportProgress } from '../catalog/jobs.js';
import type { SourceReference } from '../catalog/loads.js';
import { partitionColumnsOf } from '../catalog/tables.js';
import { forEachConcurrently, inBatches, readAhead } from '../concurrency.js';
import { MetastoreError, SqlState } from '../errors.js';
import type { SourceFile } from '../model.js';
import type { Engine } from '../parquet/engine.js';
import { prepareLoad } from '../parquet/prepare-load.js';
import type { Action } from './action.js';
import { runLoad, type LoadPlan } from './shared/load.js';
import { openSource, sourceFiles, type Source } from './shared/sources.js';

const MAX_FILES = 1_000_000;
const BATCH_FILES = 256;
/** Three batches are in scratch space at once: one being copied, one checked and one stored. */
const BATCH_BYTES = 512 * 1024 ** 2;
const DOWNLOADS_IN_FLIGHT = 16;

export const addFiles: Action<LoadPlan & { source: SourceReference }> = (job) =>
  runLoad(job, async function* ({ table, engine, options }) {
    const source = await openSource(job, job.plan.source, table.storageId);
    await reportProgress(job.attempt, { done: 0, total: await countFiles(source) });

    let done = 0;
    for await (const copies of readAhead(copyInBatches(source, engine))) {
      const prepared = await prepareLoad(engine, copies, table.columns, options, partitionColumnsOf(table));
      const kept = new Set(prepared.map((file) => file.localPath));
      await Promise.all(copies.filter((copy) => !kept.has(copy.localPath)).map((copy) => rm(copy.localPath)));
      yield prepared;
      await reportProgress(job.attempt, { done: (done += copies.length) });
    }
  });

/** The copies are checked, not the originals, which could change between the check and the copy. */
async function* copyInBatches(source: Source, engine: Engine): AsyncGenerator<SourceFile[]> {
  for await (const batch of inBatches(
    sourceFiles(source),
    BATCH_FILES,
    (file) => file.sizeBytes / BATCH_BYTES,
  )) {
    const copies = batch
      .map(({ key }) => key)
      .sort()
      .map((key) => ({ key, name: source.storage.uri + key, localPath: engine.scratchPath('.parquet') }));
    await forEachConcurrently(copies, DOWNLOADS_IN_FLIGHT, (copy) =>
      source.storage.download(copy.key, copy.localPath),
    );
    yield copies;
  }
}

async function countFiles(source: Source): Promise<number> {
  let count = 0;
  for await (const batch of inBatches(sourceFiles(source), BATCH_FILES)) {
    count += batch.length;
    if (count <= MAX_FILES) continue;
    throw new MetastoreError(SqlState.pastLimit, 'too many files for one load', {
      detail: `${source.storage.uri}${source.key} holds more than ${String(MAX_FILES)}.`,
      hint: 'Load its directories one by one.',
    });
  }
  return count;
}
