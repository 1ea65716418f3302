import { basename } from 'node:path/posix';
import { Interruption } from '../../catalog/attempt.js';
import { commitPurge, mixedFiles, type MixedFile } from '../../catalog/expiries.js';
import { logFiles, type Outcome } from '../../catalog/jobs.js';
import { sumOf } from '../../collections.js';
import { messageOf } from '../../errors.js';
import type { Engine } from '../../parquet/engine.js';
import { purgeLoads } from '../../parquet/rewrite/purge.js';
import type { Job } from '../action.js';
import { discardOwnLeftovers } from '../shared/leftovers.js';
import { uriOf, type OpenTable } from '../shared/open-table.js';
import { withEngine } from '../shared/scratch.js';
import { TableWriter } from '../shared/table-writer.js';
import { checkRowCount } from './checks.js';
import { readChecked } from './read-inputs.js';

/** Replaces each file that mixes expired rows with others. One that fails stays, and stops no other. */
export async function purgeMixedFiles(job: Job, table: OpenTable): Promise<void> {
  for await (const file of mixedFiles(job.attempt, table.id)) {
    const log = (outcome: Outcome, detail: string): Promise<void> =>
      logFiles(job.attempt, {
        tableName: table.name,
        baseUri: table.storage.files.uri,
        outcome,
        detail,
        files: [{ path: file.key, sizeBytes: file.sizeBytes }],
      });
    if (job.isDryRun) {
      await log('would delete', 'data file');
      continue;
    }

    const writer = await TableWriter.declare(job, table);
    try {
      if (file.keptRows > 0)
        await withEngine(job, table.storage.record, (engine) =>
          writeReplacement(engine, table, writer, file),
        );
    } catch (error) {
      if (error instanceof Interruption || job.attempt.signal.aborted) throw error;
      await log('failed', messageOf(error));
      await discardOwnLeftovers(job, writer.intent);
      continue;
    }
    await job.reach('written');
    await commitPurge(job.attempt, writer.intent, file);
    await job.reach('committed');
  }
}

/** Deleted rows are kept, since older snapshots see them; so each delete file gets a counterpart. */
async function writeReplacement(
  engine: Engine,
  table: OpenTable,
  writer: TableWriter,
  file: MixedFile,
): Promise<void> {
  const { id, layout, partition } = file;
  const localPath = await readChecked(engine, table, file.key, file.crc32);
  const readable = {
    id,
    localPath,
    layout,
    fileName: basename(file.key),
    loadSnapshot: null,
    expiredLoads: [],
    deletePaths: [],
  };
  const purged = await purgeLoads(engine, readable, file.loads);
  checkRowCount(purged.file?.recordCount ?? 0, file.keptRows);
  const [path = ''] = await writer.store(purged.file ? [{ ...purged.file, partition }] : []);

  for (const old of file.deletes.filter(({ keptEntries }) => keptEntries.length > 0)) {
    const remapped = await purged.remapDeletes(
      await readChecked(engine, table, old.key, old.crc32),
      uriOf(table, path),
    );
    checkRowCount(
      remapped?.recordCount ?? 0,
      sumOf(old.keptEntries, (entry) => entry.recordCount),
    );
    if (remapped)
      await writer.store([{ ...remapped, partition, entries: old.keptEntries, replacesFileId: old.id }]);
  }
}
