import { toDuckDb } from './duckdb-types.js';
import { groupBy } from './group-by.js';
import type { Column, LaidOutFile, Layout } from '../model.js';
import { parquetSource, quoteName } from './sql-text.js';

/** A SELECT of the table's columns from these files. A column that a file lacks is NULL. */
export function scanSql(files: readonly LaidOutFile[], columns: readonly Column[]): string {
  if (files.length === 0) return `select ${selectList([], columns)} where false`;
  return groupBy(files, (file) => layoutKey(file.layout))
    .map((group) => `select ${selectList(group[0].layout, columns)} from ${sourceOf(group)}`)
    .join('\nunion all\n');
}

/** The FROM item for files of one layout. */
export function sourceOf(files: readonly [LaidOutFile, ...LaidOutFile[]]): string {
  const paths = files.map((file) => file.localPath);
  return parquetSource(paths, files[0].layout.length);
}

/** A table column's value, in the table's type, in a row of `sourceOf`. */
export function valueOf(layout: Layout, column: Column): string {
  const index = layout.findIndex(({ fieldId }) => fieldId === column.fieldId);
  return `cast(${index < 0 ? 'null' : `file.c${index}`} as ${toDuckDb(column.type)})`;
}

function layoutKey(layout: Layout): string {
  return JSON.stringify(layout.map(({ fieldId, name, type }) => [fieldId, name, type]));
}

function selectList(layout: Layout, columns: readonly Column[]): string {
  return columns.map((column) => `${valueOf(layout, column)} as ${quoteName(column.name)}`).join(', ');
}
