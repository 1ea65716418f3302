import type { Marker } from '../storage/marker.js';
import type { StorageOptions } from '../storage/storage.js';
import type { Attempt, JobResult } from './attempt.js';

export interface StorageRecord {
  id: number;
  name: string;
  uri: string;
  tmpUri: string;
  options: StorageOptions;
  minFreeBytes: number;
  generation: number;
  catalogId: string;
}

export interface CatalogRecord {
  catalogId: string;
  snapshotId: number;
  liveStorageIds: number[];
}

export function describeCatalog(attempt: Attempt): Promise<CatalogRecord> {
  return attempt.read.value('describe_catalog');
}

export function describeStorage(attempt: Attempt, storageId: number): Promise<StorageRecord> {
  return attempt.read.value('describe_storage', storageId);
}

export function nextMarker(attempt: Attempt, storageId: number): Promise<Marker> {
  return attempt.record.value('next_marker', storageId);
}

export function checkNewStorage(attempt: Attempt, plan: object): Promise<void> {
  return attempt.read.value('check_new_storage', plan);
}

export function commitStorage(attempt: Attempt): Promise<JobResult> {
  // The root is claimed by now, and stopping would leave its marker behind.
  return attempt.record.value('commit_storage');
}

export function checkNewFolder(attempt: Attempt, plan: object): Promise<void> {
  return attempt.read.value('check_new_folder', plan);
}

export function commitFolder(attempt: Attempt): Promise<JobResult> {
  return attempt.step.value('commit_folder');
}
