import type { Database } from '../../db/database.js';
import type { Column } from '../../model.js';
import type { TextRow } from '../../parquet/engine.js';
import { postgresTypeOf } from '../postgres-types.js';
import { execute, type HeldConnection } from './held-connection.js';
import { columnOutput, readOutputs } from './outputs.js';
import type { Snapshot, TableRead } from './snapshot.js';

export interface StagedTable {
  name: string;
  /** Its columns as CREATE TABLE lists them. */
  shape: string;
  /** Which rows it holds. */
  contents: string;
}

/**
 * Copies rows into temporary tables. A nested loop would run out of locks if each of its turns made a table,
 * so tables are handed back and used again.
 */
export class Staging {
  private readonly idle = new Set<StagedTable>();
  private tableCount = 0;

  constructor(
    private readonly connection: HeldConnection,
    private readonly snapshot: Snapshot,
  ) {}

  async take(read: TableRead, signal: AbortSignal): Promise<StagedTable> {
    const shape = read.columns.map(definitionOf).join(', ');
    const contents = `${read.tableId} ${read.where.sql}`;
    const fitting = [...this.idle].filter((table) => table.shape === shape);
    const spare = fitting.find((table) => table.contents === contents) ?? fitting[0];
    if (spare) this.idle.delete(spare);
    if (spare?.contents === contents) return spare;
    const name = spare?.name ?? `pg_temp.staged_${++this.tableCount}`;
    await this.fill(name, spare ? `truncate ${name}` : `create table ${name} (${shape})`, read, signal);
    return { name, shape, contents };
  }

  giveBack(table: StagedTable): void {
    this.idle.add(table);
  }

  private async fill(name: string, prepareSql: string, read: TableRead, signal: AbortSignal): Promise<void> {
    const engine = await this.snapshot.connect(signal);
    try {
      const source = await this.snapshot.sourceSql(engine, read, signal);
      await this.connection.step(async (db) => {
        await execute(db, prepareSql);
        for await (const rows of readOutputs(engine, read.columns.map(columnOutput), source)) {
          await insert(db, name, read.columns, rows);
        }
        await execute(db, `analyze ${name}`);
      }, signal);
    } finally {
      engine.close();
    }
  }
}

function definitionOf({ name, type }: Column): string {
  const postgresType = postgresTypeOf(type);
  return `${name} ${postgresType}${postgresType.startsWith('text') ? ' collate "C"' : ''}`;
}

function insert(db: Database, name: string, columns: Column[], rows: TextRow[]): Promise<unknown> {
  if (columns.length === 0) {
    return execute(db, `insert into ${name} select from generate_series(1, ${rows.length})`);
  }
  const values = columns.map(({ type }, index) => `unnest($${index + 1}::text[])::${postgresTypeOf(type)}`);
  const arrays = columns.map((_, index) => rows.map((row) => row[index]));
  return execute(db, `insert into ${name} select ${values.join(', ')}`, arrays);
}
