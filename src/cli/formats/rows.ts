export interface Column {
  name: string;
  /** A catalog type name, such as `int64` or `decimal(10,2)`. */
  type: string;
}

/** Values as exact text; nested ones as JSON text. */
export type Row = (string | null)[];

export interface Rows {
  columns: Column[];
  batches: AsyncIterable<Row[]> | Iterable<Row[]>;
}

/** Turns rows into pieces of text, one batch at a time. */
export type Format = (rows: Rows) => AsyncIterable<string>;

export function isNumeric({ type }: Column): boolean {
  return /^(u?int\d+|float\d+|decimal\([\d, ]+\))$/.test(type);
}
