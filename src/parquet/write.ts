import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Engine } from './engine.js';
import { readFooter } from './footer.js';
import type { Column, DataFile, WriteOptions } from '../model.js';
import { quoteText } from './sql-text.js';
import { measureFiles } from './statistics.js';
import { childrenOf, type DataType, parseType } from './types.js';

const TARGET_FILE_BYTES = 512 * 1024 ** 2;
/** A row group is built in memory, and a file can end only between two of them. */
const MAX_ROW_GROUP_BYTES = 128 * 1024 ** 2;
const DEFAULTS = { compression: 'snappy', compression_level: 3, row_group_size: 122_880 };

/** Writes a SELECT of the table's columns as files of about 512 MiB, and measures them. No rows, no files. */
export async function writeDataFiles(
  engine: Engine,
  selectSql: string,
  columns: readonly Column[],
  options: WriteOptions = {},
): Promise<DataFile[]> {
  const directory = engine.scratchPath();
  const settings = [...encodingOf(options), fieldIdsOf(columns), `file_size_bytes ${TARGET_FILE_BYTES}`];
  await copy(engine, selectSql, directory, settings);
  // DuckDB numbers the files in the order of their rows.
  const names = (await readdir(directory)).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const layout = columns.map(({ fieldId, name, type }) => ({ fieldId, name, type }));
  const files: DataFile[] = [];
  for (const name of names) {
    const localPath = join(directory, name);
    const footer = await readFooter({ localPath, name });
    if (footer.recordCount > 0)
      files.push(...(await measureFiles(engine, [{ localPath, layout, footer }], columns)));
  }
  return files;
}

/** Writes a SELECT as one file without field ids, to stand in for a user's file. Returns its path. */
export async function writeScratchFile(engine: Engine, selectSql: string): Promise<string> {
  const path = engine.scratchPath('.parquet');
  await copy(engine, selectSql, path, encodingOf({}));
  return path;
}

async function copy(engine: Engine, selectSql: string, path: string, settings: string[]): Promise<void> {
  await engine.rows(`copy (${selectSql}) to ${quoteText(path)} (format parquet, ${settings.join(', ')})`);
}

function encodingOf(options: WriteOptions): string[] {
  const compression = (options.compression ?? DEFAULTS.compression).toLowerCase();
  const level = String(options.compression_level ?? DEFAULTS.compression_level);
  return [
    `compression ${quoteText(compression)}`,
    // DuckDB refuses a level for any other codec.
    ...(compression === 'zstd' ? [`compression_level ${quoteText(level)}`] : []),
    `row_group_size ${quoteText(String(options.row_group_size ?? DEFAULTS.row_group_size))}`,
    `row_group_size_bytes ${MAX_ROW_GROUP_BYTES}`,
  ];
}

function fieldIdsOf(columns: readonly Column[]): string {
  let nextId = 0;
  const entry = (name: string, type: DataType): string => {
    const own = `__duckdb_field_id: ${nextId++}`;
    const children = childrenOf(type).map((child) => entry(child.name, child.type));
    return `${quoteText(name)}: {${[own, ...children].join(', ')}}`;
  };
  const entries = columns.map((column) => {
    nextId = column.fieldId;
    return entry(column.name, parseType(column.type));
  });
  return `field_ids {${entries.join(', ')}}`;
}
