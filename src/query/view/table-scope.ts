import type { ColumnRef, RangeVar } from 'libpg-query';
import type { Database } from '../../db/database.js';
import { MetastoreError, SqlState } from '../../errors.js';
import type { Column } from '../../model.js';
import type { CallerContext } from '../predicate/constants.js';
import { unsupported } from '../predicate/refusals.js';
import { columnNameOf, refersTo } from './statement.js';
import { nodesIn } from './tree.js';

/** One table of a FROM clause, and what its expressions are translated with. */
export class TableScope {
  readonly context: CallerContext;

  constructor(
    db: Database,
    private readonly table: RangeVar,
    private readonly columns: readonly Column[],
  ) {
    this.context = { db, timeZone: 'UTC', dateStyle: 'ISO' };
  }

  readonly resolve = (reference: ColumnRef): Column => {
    if (!refersTo(reference, this.table)) throw unsupported('a column of another table');
    const name = columnNameOf(reference);
    const column = this.columns.find((candidate) => candidate.name === name);
    if (column) return column;
    throw new MetastoreError(SqlState.wrongState, "the view's columns are not the table's", {
      detail: `The table had no column ${name} when this transaction first read a view.`,
      hint: 'Read the view in a new transaction.',
    });
  };

  /** The columns that a syntax tree reads, in the table's order. */
  columnsIn(tree: unknown): Column[] {
    const references = nodesIn(tree, 'ColumnRef').filter((reference) => refersTo(reference, this.table));
    const used = new Set(references.map(this.resolve));
    return this.columns.filter((column) => used.has(column));
  }
}

/** For a translation's failure: nothing, if the expression was at fault and PostgreSQL should judge it. */
export function leaveToPostgres(error: unknown): undefined {
  if (error instanceof MetastoreError && /^(0A|22|54)/.test(error.code)) return undefined;
  throw error;
}
