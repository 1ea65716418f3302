import { writeFile } from 'node:fs/promises';
import { stagedRows } from '../catalog/loads.js';
import { partitionColumnsOf } from '../catalog/tables.js';
import type { SourceColumn } from '../model.js';
import { convertStagedRows } from '../parquet/staged-rows.js';
import type { Action } from './action.js';
import { runLoad, type LoadPlan } from './shared/load.js';

/** The query has run already, in the caller's connection, and left its rows in the catalog. */
export const copyTable: Action<LoadPlan & { columns: SourceColumn[] }> = (job) =>
  runLoad(job, async function* ({ table, engine, options }) {
    const csvPath = engine.scratchPath('.csv');
    await writeFile(csvPath, stagedRows(job.attempt));
    yield await convertStagedRows(
      engine,
      csvPath,
      job.plan.columns,
      table.columns,
      options,
      partitionColumnsOf(table),
    );
  });
