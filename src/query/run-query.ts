import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { type Moment, planScan, type ScanPlan } from '../catalog/scan.js';
import type { Database } from '../db/database.js';
import { Engine } from '../parquet/engine.js';
import type { LaidOutFile } from '../model.js';
import { openStorage } from '../storage/open.js';
import { parseQuery, qualifiedName } from './parse-query.js';
import { type LocalTable, select, type Selection } from './select.js';

const DOWNLOADS_IN_FLIGHT = 16;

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
      const plan = await planScan(db, qualifiedName(reference), moment);
      // A join must see all of its tables at one moment. A tag, though, is each table's own.
      if (moment.tag === undefined) moment = { snapshotId: plan.snapshotId };
      tables.push({ ...reference, columns: plan.columns, files: await fetchFiles(engine, plan) });
    }
    return { ...(await select(engine, sql, tables)), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function fetchFiles(engine: Engine, plan: ScanPlan): Promise<LaidOutFile[]> {
  const storage = await openStorage(plan.storage.uri, plan.storage.options);
  try {
    return await pMap(
      plan.files,
      async ({ key, layout }) => ({
        layout,
        localPath: await storage.readablePath(key, engine.scratchPath('.parquet')),
      }),
      { concurrency: DOWNLOADS_IN_FLIGHT },
    );
  } finally {
    storage.close();
  }
}
