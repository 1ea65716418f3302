import type { Column, ColumnStatistics, Layout, Partition } from '../model.js';
import type { Attempt, JobResult } from './attempt.js';
import type { FileDescriptor } from './files.js';
import type { WriteIntent } from './intents.js';
import type { ListedFile } from './sweeps.js';

// The catalog stores the name mapping and the manifests' summaries without looking inside.

export interface PublishedSnapshot {
  id: number;
  parentId: number | null;
  timestampMs: number;
  schemaId: number;
  manifestListPath: string;
  summary: Record<string, string>;
}

/** The next step of a table's publication: one more snapshot, or only fewer old ones. */
export interface Publication {
  version: string;
  uuid: string;
  lastFieldId: number;
  nameMapping: unknown;
  layouts: Record<number, Layout>;
  shape: { columns: Column[]; schemaId: number; partitionFieldIds: number[] };
  next: { id: number; parentId: number | null; timestampMs: number; isRewrite: boolean } | null;
  /** Those that stay, oldest first. */
  snapshots: PublishedSnapshot[];
  schemas: { id: number; columns: Column[] }[];
}

export interface EntryFile extends ListedFile {
  recordCount: number;
  statistics: ColumnStatistics[];
}

export type StagedEntry = {
  position: number;
  status: 'added' | 'existing' | 'deleted';
  content: 'data' | 'deletes';
  addedBy: number;
  sequenceNumber: number;
  partition: Partition;
} & (EntryFile | { copyOf: FileDescriptor });

export interface Manifest extends ListedFile {
  summary: unknown;
}

export interface WrittenManifest extends Manifest {
  content: StagedEntry['content'];
  firstPosition: number;
  lastPosition: number;
}

export interface WrittenSnapshot extends Omit<PublishedSnapshot, 'manifestListPath'> {
  manifestList: ListedFile;
  manifests: WrittenManifest[];
  keptManifestPaths: string[];
}

export interface WrittenPublication {
  version: string;
  nameMapping: unknown;
  metadata: ListedFile;
  snapshotIds: number[];
  snapshot?: WrittenSnapshot;
}

export function pendingPublication(attempt: Attempt, tableId: number): Promise<Publication | null> {
  return attempt.step.value('pending_publication', tableId);
}

export async function planPublication(
  attempt: Attempt,
  intent: WriteIntent,
  snapshotId: number,
  copiedLayoutIds: number[],
): Promise<{ entries: AsyncIterable<StagedEntry>; keptManifests: Manifest[] }> {
  const plan = await attempt.step.value<{ entryCount: number; keptManifests: Manifest[] }>(
    'plan_publication',
    intent.id,
    snapshotId,
    copiedLayoutIds,
  );
  async function* entries(): AsyncGenerator<StagedEntry> {
    for (let position = 0; position < plan.entryCount;) {
      const page = await attempt.step.values<StagedEntry>('next_staged_entries', intent.id, position);
      position += page.length;
      yield* page;
    }
  }
  return { entries: entries(), keptManifests: plan.keptManifests };
}

export function recordCopy(
  attempt: Attempt,
  intent: WriteIntent,
  position: number,
  copy: EntryFile,
): Promise<void> {
  return attempt.step.value('record_copy', intent.id, position, copy);
}

/** False if another publisher, or an expiry, came first. */
export function commitPublication(
  attempt: Attempt,
  intent: WriteIntent,
  written: WrittenPublication,
): Promise<boolean> {
  return attempt.step.value('commit_publication', intent.id, written);
}

/** Null if the table is not published. */
export function describePublication(attempt: Attempt, tableId: number): Promise<JobResult | null> {
  return attempt.record.value('describe_publication', tableId);
}

/** Queues the metadata files that no published snapshot needs. */
export function releaseIcebergFiles(attempt: Attempt, tableId: number): Promise<void> {
  return attempt.step.value('release_iceberg_files', tableId, []);
}

export async function mergeWouldHelp(
  attempt: Attempt,
  tableId: number,
  entriesPerManifest: number,
): Promise<boolean> {
  const [plan] = await attempt.step.rows<{ manifests: number; merged: number }>(
    'plan_manifest_merge',
    tableId,
    entriesPerManifest,
  );
  return plan !== undefined && plan.merged < plan.manifests;
}

export function requestManifestMerge(attempt: Attempt, tableId: number): Promise<number> {
  return attempt.step.value('request_manifest_merge', tableId);
}

export function logManifestMerge(attempt: Attempt, tableId: number): Promise<void> {
  return attempt.record.value('log_manifest_merge', tableId);
}
