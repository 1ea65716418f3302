import type { FileDescriptor } from '../../catalog/files.js';
import { partitionColumnsOf } from '../../catalog/tables.js';
import { MetastoreError, SqlState } from '../../errors.js';
import { toDuckDb } from '../../parquet/duckdb-types.js';
import { quoteName, quoteText } from '../../parquet/sql-text.js';
import { asEvaluationError } from '../../query/predicate/evaluation-error.js';
import type { Job } from '../action.js';
import type { OpenTable } from '../shared/open-table.js';
import { translateForJob, type PredicateLocale } from '../shared/predicate.js';
import { withEngine } from '../shared/scratch.js';

type Chooser = (partitionFiles: FileDescriptor[]) => Promise<boolean>;

/** Gives `work` a test of whether a partition meets a `where_clause`, if there is one. */
export async function withPartitionChooser<Result>(
  job: Job<PredicateLocale>,
  table: OpenTable,
  where: string | undefined,
  work: (isChosen?: Chooser) => Promise<Result>,
): Promise<Result> {
  if (where === undefined) return work();
  const predicate = await translateForJob(job, where, table.columns);
  const other = predicate.columns.find((column) => !table.partitionFieldIds.includes(column.fieldId));
  if (other) {
    throw new MetastoreError(SqlState.badArgument, 'where_clause may use only partition columns', {
      detail: `"${other.name}" is not a partition column of table "${table.name}".`,
      hint: 'It picks whole partitions. Leave it out to consider every file.',
    });
  }

  return withEngine(job, table.storage.record, (engine) =>
    work(async ([file]) => {
      const values = partitionColumnsOf(table).map(({ name, type }, index) => {
        const value = file?.partition[index] ?? null;
        return `cast(${value === null ? 'null' : quoteText(value)} as ${toDuckDb(type)}) as ${quoteName(name)}`;
      });
      const rows = await engine
        .rows(`select 1 from (select ${values.join(', ') || '1'}) where ${predicate.sql}`)
        .catch((error: unknown) => {
          throw asEvaluationError(error);
        });
      return rows.length > 0;
    }),
  );
}
