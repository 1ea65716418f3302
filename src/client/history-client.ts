import { refuseUnknownKeys } from './arguments.js';
import { BaseClient } from './base-client.js';
import type { Job } from './job.js';
import type * as Options from './options.js';
import type * as Results from './results.js';

/** Snapshots, tags, settings, and the changes to a table that keep its history. */
export abstract class HistoryClient extends BaseClient {
  /** Streams snapshots, newest first. */
  async *snapshots({ table, limit }: Options.ListSnapshotsOptions = {}): AsyncIterable<Results.Snapshot> {
    const snapshots = this.connection.stream<Results.Snapshot>(
      `select * from metastore.snapshots
       where $1::text is null or lower($1) in (lower(table_name), 'main.' || lower(table_name))
       order by snapshot_id desc, table_name limit $2`,
      [table, limit],
    );
    let isEmpty = true;
    for await (const snapshot of snapshots) {
      isEmpty = false;
      yield snapshot;
    }
    // A misspelt name must not pass for a table without history; files() raises the error for it.
    if (isEmpty && table !== undefined) await this.sql('select from metastore.files($1) limit 1', [table]);
  }

  /** Streams the data files of a table. */
  files(table: string, { snapshotId }: Options.SnapshotOptions = {}): AsyncIterable<Results.DataFile> {
    return this.connection.stream('select * from metastore.files($1, $2)', [table, snapshotId]);
  }

  /** Removes all rows, and keeps the history. */
  truncateTable(table: string): Promise<Job<Results.TruncateResult>> {
    return this.submit('truncate_table($1)', [table]);
  }

  async renameTable(table: string, newName: string): Promise<void> {
    await this.connection.call('rename_table($1, $2)', [table, newName]);
  }

  /** Ends the table and frees no space. `undropTable` brings it back until it is vacuumed. */
  async removeTable(table: string, options: Options.RemoveTableOptions = {}): Promise<void> {
    refuseUnknownKeys(options, ['force', 'cascade']);
    const { force = true, cascade = false } = options;
    await this.connection.call('remove_table($1, $2, $3)', [table, force, cascade]);
  }

  async undropTable(table: string): Promise<void> {
    await this.connection.call('undrop_table($1)', [table]);
  }

  /** Keeps a snapshot of the table readable through all maintenance. */
  async tagSnapshot(table: string, tag: string, options: Options.SnapshotOptions = {}): Promise<void> {
    refuseUnknownKeys(options, ['snapshotId']);
    await this.connection.call('tag_snapshot($1, $2, $3)', [table, tag, options.snapshotId]);
  }

  async removeTag(table: string, tag: string): Promise<void> {
    await this.connection.call('remove_tag($1, $2)', [table, tag]);
  }

  tags(): Promise<Results.Tag[]> {
    return this.sql('select * from metastore.tags order by table_name, tag');
  }

  /** Sets a value for the catalog, or for one table. */
  async setOption(
    name: string,
    value: string | number | boolean,
    options: Options.TableOptions = {},
  ): Promise<void> {
    refuseUnknownKeys(options, ['table']);
    await this.connection.call('set_option($1, $2::text, $3)', [name, value, options.table]);
  }

  async resetOption(name: string, options: Options.TableOptions = {}): Promise<void> {
    refuseUnknownKeys(options, ['table']);
    await this.connection.call('reset_option($1, $2)', [name, options.table]);
  }

  settings(): Promise<Results.Setting[]> {
    return this.sql('select * from metastore.settings order by name, table_name nulls first');
  }
}
