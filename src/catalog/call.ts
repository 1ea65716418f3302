import { sql } from 'kysely';
import type { Database } from '../db/database.js';

/** Calls a function of the private schema, as one statement and so as one transaction. */
export async function callForRows<Row>(db: Database, name: string, ...values: unknown[]): Promise<Row[]> {
  const call = sql<Row>`select * from metastore_private.${sql.id(name)}(${sql.join(values)}) as value`;
  return (await call.execute(db)).rows;
}

export async function callForValues<Value>(
  db: Database,
  name: string,
  ...values: unknown[]
): Promise<Value[]> {
  return (await callForRows<{ value: Value }>(db, name, ...values)).map((row) => row.value);
}

export async function callForValue<Value>(db: Database, name: string, ...values: unknown[]): Promise<Value> {
  return (await callForValues<Value>(db, name, ...values))[0] as Value;
}
