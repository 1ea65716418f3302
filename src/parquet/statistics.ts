import pMap from 'p-map';
import { boundFormatOf, isFloat } from './bounds.js';
import { crc32OfFile } from './checksum.js';
import { type Engine, StatementError, type TextRow } from './engine.js';
import type { Footer } from './footer.js';
import type { Column, ColumnStatistics, DataFile, LaidOutFile } from '../model.js';
import { sourceOf, valueOf } from './layout.js';
import { parseType } from './types.js';

const CHECKSUMS_IN_FLIGHT = 8;
/** The count, the minimum, the maximum and whether there is a NaN. */
const AGGREGATES_PER_COLUMN = 4;

export interface UnmeasuredFile extends LaidOutFile {
  footer: Footer;
}

/** Measures files of one layout in one scan, which also proves that every page decodes. */
export async function measureFiles(
  engine: Engine,
  files: readonly [UnmeasuredFile, ...UnmeasuredFile[]],
  columns: readonly Column[],
): Promise<DataFile[]> {
  const aggregates = columns.flatMap((column) => aggregatesOf(valueOf(files[0].layout, column), column));
  const rows = await engine.rows(
    `select file_index, count(*), ${aggregates.join(', ')} from ${sourceOf(files)} group by file_index`,
  );
  const rowsByFile = new Map(rows.map(([index, ...row]) => [Number(index), row]));
  return pMap(files, (file, index) => toDataFile(file, columns, rowsByFile.get(index) ?? []), {
    concurrency: CHECKSUMS_IN_FLIGHT,
    ...(engine.signal && { signal: engine.signal }),
  });
}

function aggregatesOf(value: string, column: Column): string[] {
  const type = parseType(column.type);
  const format = boundFormatOf(type);
  const ordered = isFloat(type) ? `case when not isnan(${value}) then ${value} end` : value;
  return [
    `count(${value})`,
    format?.print(`min(${ordered})`) ?? 'null',
    format?.print(`max(${ordered})`) ?? 'null',
    isFloat(type) ? `bool_or(isnan(${value}))` : 'null',
  ];
}

async function toDataFile(file: UnmeasuredFile, columns: readonly Column[], row: TextRow): Promise<DataFile> {
  const { localPath, layout, footer } = file;
  const [count, ...aggregates] = row;
  const recordCount = Number(count ?? 0);
  if (recordCount !== footer.recordCount) {
    throw new StatementError(`The row groups declare ${footer.recordCount} rows, and hold ${recordCount}.`);
  }
  const statistics = columns.map((column, index) =>
    toStatistics(
      file,
      column,
      aggregates.slice(index * AGGREGATES_PER_COLUMN, (index + 1) * AGGREGATES_PER_COLUMN),
    ),
  );
  const sizeBytes = footer.fileSizeBytes;
  return {
    localPath,
    layout,
    recordCount,
    sizeBytes,
    statistics,
    crc32: await crc32OfFile(localPath),
  };
}

function toStatistics(
  { layout, footer }: UnmeasuredFile,
  column: Column,
  aggregates: TextRow,
): ColumnStatistics {
  const [count, min = null, max = null, hasNan] = aggregates;
  const type = parseType(column.type);
  const format = boundFormatOf(type);
  const valueCount = Number(count ?? 0);
  return {
    fieldId: column.fieldId,
    sizeBytes: footer.columns[layout.findIndex(({ fieldId }) => fieldId === column.fieldId)]?.sizeBytes ?? 0,
    valueCount,
    nullCount: footer.recordCount - valueCount,
    min: format && min !== null ? format.finish(min, 'min') : null,
    max: format && max !== null ? format.finish(max, 'max') : null,
    containsNan: isFloat(type) ? hasNan === 'true' : null,
  };
}
