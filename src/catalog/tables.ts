import type { Column, Layout, SourceColumn } from '../model.js';
import type { Attempt, JobResult } from './attempt.js';

export interface TableRecord {
  id: number;
  name: string;
  storageId: number;
  /** The prefix of the table's keys. It ends in `/`. */
  directory: string;
  /** The catalog's snapshot when this was read. */
  snapshotId: number;
  columns: Column[];
  partitionFieldIds: number[];
}

/** Null once the table has been vacuumed away. */
export function describeTable(attempt: Attempt, tableId: number): Promise<TableRecord | null> {
  return attempt.read.value('describe_table', tableId);
}

export function checkTableIsLive(attempt: Attempt, tableId: number): Promise<void> {
  return attempt.read.value('check_table_is_live', tableId);
}

export function commitTable(attempt: Attempt, columns: SourceColumn[]): Promise<JobResult> {
  return attempt.step.value('commit_table', JSON.stringify(columns));
}

/** False while another job holds the lease, and null if the table is gone. */
export function tryLeaseTable(attempt: Attempt, tableId: number): Promise<boolean | null> {
  return attempt.step.value('try_lease_table', tableId);
}

export function partitionColumnsOf({ columns, partitionFieldIds }: TableRecord): Column[] {
  return partitionFieldIds.flatMap((fieldId) => columns.filter((column) => column.fieldId === fieldId));
}

export function layoutsOf(attempt: Attempt, tableId: number): Promise<Record<number, Layout>> {
  return attempt.read.value('layouts_of', tableId);
}
