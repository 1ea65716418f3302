import { MetastoreError, SqlState } from '../../errors.js';
import type { Stage } from './stage.js';

/** False where this PostgreSQL lacks postgres_fdw, which the rest of the demo can do without. */
export async function createView(stage: Stage, table: string): Promise<boolean> {
  try {
    await stage.run(`SELECT metastore.create_view('${table}')`);
    return true;
  } catch (error) {
    if (!(error instanceof MetastoreError) || error.code !== SqlState.wrongState) throw error;
    await stage.audience.say(`    -- skipped: ${error.message}`);
    return false;
  }
}

/** Counts the rows as any PostgreSQL client would. */
export async function showView(stage: Stage, table: string): Promise<number> {
  const [row] = await stage.run<{ count: number }>(`SELECT count(*) FROM ${table}`);
  const rowCount = row?.count ?? 0;
  await stage.audience.say(`    -- the view has ${rowCount} rows`, '');
  return rowCount;
}
