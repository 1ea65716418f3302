import type { RangeVar } from 'libpg-query';
import { CATALOG_SEARCH_PATH, type Database } from '../../db/database.js';
import { checkNames } from './allowed-names.js';
import type { Batches } from './cursor.js';
import { execute, type HeldConnection } from './held-connection.js';
import { type Occurrence, occurrencesIn, safeCondition } from './narrowing.js';
import type { Snapshot } from './snapshot.js';
import { type StagedTable, Staging } from './staging.js';
import { refusal, type Statement, tableIdOf, targetsOf } from './statement.js';
import { TableScope } from './table-scope.js';

const ROWS_PER_FETCH = 2000;

/** The slow route: PostgreSQL evaluates the statement over temporary copies of the rows that it may need. */
export class PostgresRoute {
  private readonly staging: Staging;
  private cursorCount = 0;

  constructor(
    private readonly connection: HeldConnection,
    private readonly snapshot: Snapshot,
  ) {
    this.staging = new Staging(connection, snapshot);
  }

  async *answer(statement: Statement, signal: AbortSignal): Batches {
    await checkNames(statement, this.connection);
    const staged = new Map<RangeVar, StagedTable>();
    try {
      for (const occurrence of occurrencesIn(statement.select)) {
        staged.set(occurrence.table, await this.stage(occurrence, signal));
      }
      yield* this.stream(asText(statement, staged), statement.parameters, signal);
    } finally {
      for (const table of staged.values()) this.staging.giveBack(table);
    }
  }

  private async stage({ table, select, conjuncts }: Occurrence, signal: AbortSignal): Promise<StagedTable> {
    const tableId = tableIdOf(table);
    const scope = new TableScope(this.connection.db, table, await this.snapshot.columnsOf(tableId, signal));
    const columns = scope.columnsIn(select);
    return this.staging.take({ tableId, columns, where: await safeCondition(conjuncts, scope) }, signal);
  }

  private async *stream(query: string, parameters: unknown[], signal: AbortSignal): Batches {
    const cursor = `answer_${++this.cursorCount}`;
    await this.connection.step((db) => declare(db, cursor, query, parameters), signal);
    const fetch = (db: Database): Promise<Record<string, string | null>[]> =>
      execute(db, `fetch ${ROWS_PER_FETCH} from ${cursor}`);
    try {
      for (let rowCount = ROWS_PER_FETCH; rowCount === ROWS_PER_FETCH;) {
        const rows = await this.connection.step(fetch, signal);
        rowCount = rows.length;
        yield rows.map((row) => Object.values(row));
      }
    } finally {
      await this.connection.step((db) => execute(db, `close ${cursor}`));
    }
  }
}

/** Names are resolved now, and only among PostgreSQL's own. */
async function declare(db: Database, cursor: string, query: string, parameters: unknown[]): Promise<void> {
  await execute(db, 'set local search_path = pg_catalog, pg_temp');
  await execute(db, `declare ${cursor} no scroll cursor for ${query}`, parameters);
  await execute(db, `set local search_path = ${CATALOG_SEARCH_PATH}`);
}

/** `concat` prints with a type's output function, which a cast to text does not always. */
function asText(statement: Statement, staged: ReadonlyMap<RangeVar, StagedTable>): string {
  const names = targetsOf(statement.select).map((_, index) => `c${index}`);
  const texts = names.map((name) => `case when num_nulls(${name}) = 0 then concat(${name}) end as ${name}`);
  return `select ${texts.join()} from (${overStaged(statement.text, staged)}\n) as answer (${names.join()})`;
}

function overStaged(text: string, staged: ReadonlyMap<RangeVar, StagedTable>): string {
  // The parser counts bytes, and Latin-1 has a character for each.
  let bytes = Buffer.from(text).toString('latin1');
  const lastFirst = [...staged].sort(([a], [b]) => (b.location ?? 0) - (a.location ?? 0));
  for (const [{ location = 0, relname = '', alias }, { name }] of lastFirst) {
    const written = `metastore.${relname}`;
    if (!bytes.startsWith(written, location)) throw refusal(`this spelling of ${written}`, text);
    const replacement = alias ? name : `${name} as ${relname}`;
    bytes = bytes.slice(0, location) + replacement + bytes.slice(location + written.length);
  }
  return Buffer.from(bytes, 'latin1').toString();
}
