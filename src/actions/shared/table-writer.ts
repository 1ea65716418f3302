import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { declareWrite, stageFiles, type NewFile, type WriteIntent } from '../../catalog/intents.js';
import { partitionColumnsOf } from '../../catalog/tables.js';
import { MetastoreError, SqlState } from '../../errors.js';
import { partitionDirectory } from '../../parquet/partition-path.js';
import type { Job } from '../action.js';
import { stampBeforeWriting } from './guarded-storage.js';
import type { OpenTable } from './open-table.js';

/** Puts new files into a table's directory, under an intent that one commit later turns into rows. */
export class TableWriter {
  private constructor(
    private readonly job: Job,
    private readonly table: OpenTable,
    readonly intent: WriteIntent,
  ) {}

  static async declare(job: Job, table: OpenTable): Promise<TableWriter> {
    await stampBeforeWriting(job, table.storage);
    return new TableWriter(job, table, await declareWrite(job.attempt, table.id));
  }

  /** Returns the files' paths below the table's directory. The local files are used up. */
  async store(files: NewFile[]): Promise<string[]> {
    const named = files.map(({ localPath, ...file }) => ({
      localPath,
      staged: { ...file, path: this.newPath(file) },
    }));
    await this.table.storage.files.uploadMany(
      named.map(({ localPath, staged }) => ({ localPath, key: this.table.directory + staged.path })),
    );
    await Promise.all(files.map((file) => rm(file.localPath, { force: true })));
    await this.checkFreeSpace();
    await stageFiles(
      this.job.attempt,
      this.intent,
      named.map(({ staged }) => staged),
    );
    return named.map(({ staged }) => staged.path);
  }

  private newPath(file: Omit<NewFile, 'localPath'>): string {
    const partition = partitionDirectory(partitionColumnsOf(this.table), file.partition ?? []);
    return `${this.intent.directory}${partition}${randomUUID()}${'entries' in file ? '-deletes' : ''}.parquet`;
  }

  private async checkFreeSpace(): Promise<void> {
    const { files, record } = this.table.storage;
    const freeBytes = record.minFreeBytes > 0 ? await files.freeBytes() : undefined;
    if (freeBytes === undefined || freeBytes >= record.minFreeBytes) return;
    throw new MetastoreError(SqlState.storageFailure, `storage "${record.name}" is too full`, {
      detail: `${String(freeBytes)} bytes would be left; its min_space is ${String(record.minFreeBytes)}.`,
      hint: 'Free some space, or lower min_space in axe_catalog.pga_storage.',
    });
  }
}
