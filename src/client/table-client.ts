import { refuseUnknownKeys } from './arguments.js';
import type { Job } from './job.js';
import type * as Options from './options.js';
import { ReclaimingClient } from './reclaiming-client.js';
import type * as Results from './results.js';

/** A table's columns and view, and the jobs that delete its rows or rewrite its files. */
export abstract class TableClient extends ReclaimingClient {
  async addColumn(table: string, column: string, type: string): Promise<void> {
    await this.connection.call('add_column($1, $2, $3)', [table, column, type]);
  }

  async renameColumn(table: string, column: string, newName: string): Promise<void> {
    await this.connection.call('rename_column($1, $2, $3)', [table, column, newName]);
  }

  /** Rewrites no file. Old snapshots keep the column. */
  async deleteColumn(table: string, column: string): Promise<void> {
    await this.connection.call('delete_column($1, $2)', [table, column]);
  }

  /** Once the table has files, a type can only be widened. */
  async changeColumnType(table: string, column: string, type: string): Promise<void> {
    await this.connection.call('change_column_type($1, $2, $3)', [table, column, type]);
  }

  /** Makes a PostgreSQL view that returns the table's current rows. */
  async createView(table: string, options: Options.CreateViewOptions = {}): Promise<void> {
    refuseUnknownKeys(options, ['pgSchema', 'orReplace']);
    const { pgSchema = '', orReplace = false } = options;
    await this.connection.call('create_view($1, $2, $3)', [table, pgSchema, orReplace]);
  }

  /** Removes the rows for which a PostgreSQL expression holds, and keeps the history. */
  async deleteFrom(
    table: string,
    predicate: string,
    options: Options.DryRunOptions = {},
  ): Promise<Job<Results.DeleteFromResult>> {
    refuseUnknownKeys(options, ['dryRun']);
    return this.submitNamed('delete_from', { table_name: table, predicate, dry_run: options.dryRun });
  }

  /** Compacts, splits or sorts data files. */
  async rewriteDataFiles(
    table: string,
    options: Options.RewriteDataFilesOptions = {},
  ): Promise<Job<Results.RewriteDataFilesResult>> {
    refuseUnknownKeys(options, ['strategy', 'sortOrder', 'where', 'options', 'dryRun']);
    return this.submitNamed('rewrite_data_files', {
      table_name: table,
      strategy: options.strategy,
      sort_order: options.sortOrder,
      options: options.options,
      where_clause: options.where,
      dry_run: options.dryRun,
    });
  }

  /** Merges delete files, and drops the entries whose data file is gone. */
  async rewritePositionDeleteFiles(
    table: string,
    options: Options.RewriteOptions = {},
  ): Promise<Job<Results.RewriteDeleteFilesResult>> {
    refuseUnknownKeys(options, ['options', 'dryRun']);
    return this.submitNamed('rewrite_position_delete_files', {
      table_name: table,
      options: options.options,
      dry_run: options.dryRun,
    });
  }
}
