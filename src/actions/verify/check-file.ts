import { rm } from 'node:fs/promises';
import type { Outcome } from '../../catalog/jobs.js';
import type { TableRecord } from '../../catalog/tables.js';
import type { RecordedFile } from '../../catalog/verification.js';
import { MetastoreError } from '../../errors.js';
import type { Layout } from '../../model.js';
import { crc32OfFile } from '../../parquet/checksum.js';
import type { Engine } from '../../parquet/engine.js';
import { blaming } from '../../parquet/file-errors.js';
import { recount } from '../../parquet/recount.js';
import type { GuardedStorage } from '../shared/guarded-storage.js';

export type Finding = [outcome: Outcome, detail: string];

interface Reader {
  engine: Engine;
  storage: GuardedStorage;
  table: TableRecord;
  layouts: Record<number, Layout>;
}

/** What can be told without reading the file. */
export async function checkRecord(
  storage: GuardedStorage,
  key: string,
  file: RecordedFile,
): Promise<Finding | undefined> {
  const stored = await storage.files.stat(key);
  if (!stored) return ['missing', 'The catalog lists it, but it is not in storage.'];
  if (stored.sizeBytes !== file.sizeBytes) {
    return ['wrong size', `It has ${stored.sizeBytes} bytes, and had ${file.sizeBytes} when it was written.`];
  }
  if (file.hasChangedStatistics)
    return ['wrong statistics', 'Its statistics are not those that were measured.'];
  return undefined;
}

export async function checkContent(
  { engine, storage, table, layouts }: Reader,
  key: string,
  { crc32, content }: RecordedFile,
): Promise<Finding | undefined> {
  if (typeof crc32 !== 'number') return undefined;
  engine.signal?.throwIfAborted();
  const sparePath = engine.scratchPath('.parquet');
  try {
    const localPath = await storage.files.readablePath(key, sparePath);
    const found = await crc32OfFile(localPath);
    if (found !== crc32) return ['damaged', `Its CRC-32 is ${found}, and was ${crc32} when it was written.`];
    if (!content) return undefined;
    const difference = await blaming({ localPath, name: key }, () =>
      recount(engine, { localPath, layout: layouts[content.layoutId] ?? [] }, content, table.columns),
    );
    return difference === undefined ? undefined : ['wrong statistics', difference];
  } finally {
    await rm(sparePath, { force: true });
  }
}

/** A file that cannot be checked stops no other. */
export function asFinding(error: unknown): Finding {
  if (!(error instanceof MetastoreError)) throw error;
  return ['failed', [error.message, error.detail].filter(Boolean).join(': ')];
}
