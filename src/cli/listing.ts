import { inBatches } from '../concurrency.js';
import { formatCsv } from './formats/csv.js';
import { formatJson } from './formats/json.js';
import type { Format, Row, Rows } from './formats/rows.js';
import { formatTable } from './formats/table.js';
import { write } from './output.js';

export const FORMATS = { table: formatTable, csv: formatCsv, json: formatJson } satisfies Record<
  string,
  Format
>;

const BATCH_SIZE = 1000;

type Records<Item> = AsyncIterable<Item> | Iterable<Item>;
/** The fields to show, in order. Numbers align right. */
type Layout<Item> = { [Field in keyof Item]?: 'number' | 'text' };

export async function printRows(rows: Rows, format: Format): Promise<void> {
  for await (const text of format(rows)) await write(text);
}

export function printTable<Item>(records: Records<Item>, layout: Layout<Item>): Promise<void> {
  const fields = Object.keys(layout) as (keyof Item & string)[];
  const columns = fields.map((name) => ({ name, type: layout[name] === 'number' ? 'int64' : 'varchar' }));
  const toRow = (record: Item): Row => fields.map((field) => String(record[field] ?? ''));
  async function* batches(): AsyncIterable<Row[]> {
    for await (const batch of inBatches(records, BATCH_SIZE)) yield batch.map(toRow);
  }
  return printRows({ columns, batches: batches() }, formatTable);
}

/** Streams records as a JSON array, between `before` and `after`. A failure at the start prints nothing. */
export async function printJsonArray(records: Records<unknown>, before = '', after = ''): Promise<void> {
  let isFirst = true;
  for await (const batch of inBatches(records, BATCH_SIZE)) {
    const lines = batch.map((record) => JSON.stringify(record));
    await write(`${isFirst ? `${before}[` : ','}\n${lines.join(',\n')}`);
    isFirst = false;
  }
  await write(`${isFirst ? `${before}[` : '\n'}]${after}\n`);
}
