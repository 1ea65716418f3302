import type { Row, Rows } from './rows.js';

/** CSV as PostgreSQL's COPY writes and reads it: NULL is nothing, and an empty string is `""`. */
export async function* formatCsv({ columns, batches }: Rows): AsyncIterable<string> {
  yield line(columns.map(({ name }) => name));
  for await (const batch of batches) yield batch.map(line).join('');
}

function line(row: Row): string {
  return `${row.map(field).join(',')}\n`;
}

function field(value: string | null): string {
  if (value === null) return '';
  // A bare `\.` would end COPY's input.
  return /^$|^\\\.$|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
}
