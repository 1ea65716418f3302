import { type Column, isNumeric, type Rows } from './rows.js';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;
/** Any decimal of this many significant digits survives a trip through a double. */
const DOUBLE_DIGITS = 15;

/** An array with one object a line. Numbers that a reader's doubles would round are written as strings. */
export async function* formatJson({ columns, batches }: Rows): AsyncIterable<string> {
  const keys = distinctNames(columns).map((name) => JSON.stringify(name));
  const encoders = columns.map(encoderFor);
  let separator = '\n';
  yield '[';
  for await (const batch of batches) {
    let text = '';
    for (const row of batch) {
      const members = encoders.map((encode, index) => {
        const value = row[index] ?? null;
        return `${keys[index]}:${value === null ? 'null' : encode(value)}`;
      });
      text += `${separator}{${members.join(',')}}`;
      separator = ',\n';
    }
    yield text;
  }
  yield '\n]\n';
}

/** A reader keeps only one of two equal keys, as `select *` over a join would give. */
function distinctNames(columns: Column[]): string[] {
  const used = new Set<string>();
  for (const { name } of columns) {
    let candidate = name;
    for (let suffix = 1; used.has(candidate); suffix++) candidate = `${name}_${suffix}`;
    used.add(candidate);
  }
  return [...used];
}

function encoderFor(column: Column): (text: string) => string {
  if (isNumeric(column)) return encodeNumber;
  if (column.type === 'boolean') return (text) => String(text.startsWith('t'));
  if (/^(json$|list|struct|map)|\]$/.test(column.type)) return encodeNested;
  return (text) => JSON.stringify(text);
}

function encodeNumber(text: string): string {
  return JSON_NUMBER.test(text) && survivesDouble(text) ? text : JSON.stringify(text);
}

function survivesDouble(text: string): boolean {
  const value = Number(text);
  if (/^-?\d+$/.test(text)) return Number.isSafeInteger(value);
  const digits = significantDigits(text);
  if (!Number.isFinite(value)) return false;
  return digits.length <= DOUBLE_DIGITS || digits === significantDigits(String(value));
}

function significantDigits(text: string): string {
  return text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
}

function encodeNested(text: string): string {
  try {
    JSON.parse(text);
  } catch {
    // Parquet does not check what a JSON column holds.
    return JSON.stringify(text);
  }
  return text.replace(STRING_OR_NUMBER, (token) => (token.startsWith('"') ? token : encodeNumber(token)));
}
