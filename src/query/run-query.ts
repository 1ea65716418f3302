import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Moment, NO_FILE, planScan, type ScanPlan } from '../catalog/scan.js';
import type { Database } from '../db/database.js';
import { Engine } from '../parquet/engine.js';
import { fetchPlanned } from './fetch-files.js';
import { parseQuery, qualifiedName, type TableReference } from './parse-query.js';
import { queryFilter } from './query-filter.js';
import { type LocalTable, select, type Selection } from './select.js';

export interface QueryResult extends Selection {
  /** Stops the query and removes its local copies. */
  close(): Promise<void>;
}

/** Runs one read-only SELECT in DuckDB over the catalog tables that it names. */
export async function runQuery(db: Database, sql: string, wanted: Moment = {}): Promise<QueryResult> {
  const scratchDir = await mkdtemp(join(tmpdir(), 'pg-metastore-query-'));
  let engine: Engine | undefined;
  const close = async (): Promise<void> => {
    engine?.close();
    engine = undefined;
    await rm(scratchDir, { recursive: true, force: true, maxRetries: 3 });
  };
  try {
    engine = await Engine.open({ scratchDir });
    const tables: LocalTable[] = [];
    let moment = wanted;
    for (const reference of await parseQuery(engine, sql)) {
      const plan = await planRead(db, reference, moment);
      // A join must see all of its tables at one moment. A tag, though, is each table's own.
      if (moment.tag === undefined) moment = { snapshotId: plan.snapshotId };
      tables.push({ ...reference, columns: plan.columns, files: await fetchPlanned(engine, plan) });
    }
    return { ...(await select(engine, sql, tables)), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function planRead(db: Database, reference: TableReference, moment: Moment): Promise<ScanPlan> {
  const name = qualifiedName(reference);
  if (!reference.where) return planScan(db, name, moment);
  const { snapshotId, columns } = await planScan(db, name, moment, NO_FILE);
  return planScan(db, name, { snapshotId }, queryFilter(reference.where, columns));
}
