import { refuseUnknownKeys } from './arguments.js';
import type { Job } from './job.js';
import type * as Options from './options.js';
import type * as Results from './results.js';
import { TableClient } from './table-client.js';

/** The calls that let Iceberg engines read a table. */
export abstract class IcebergClient extends TableClient {
  /** Keeps Iceberg metadata for the table from now on. */
  publishIceberg(table: string): Promise<Job<Results.PublishResult>> {
    return this.submit('publish_iceberg($1)', [table]);
  }

  /** The next trim of the table's history deletes its metadata. */
  async unpublishIceberg(table: string): Promise<void> {
    await this.connection.call('unpublish_iceberg($1)', [table]);
  }

  /** Merges a published table's manifests, and changes no row. */
  async rewriteManifests(
    table: string,
    options: Options.DryRunOptions = {},
  ): Promise<Job<Results.RewriteManifestsResult>> {
    refuseUnknownKeys(options, ['dryRun']);
    return this.submitNamed('rewrite_manifests', { table_name: table, dry_run: options.dryRun });
  }
}
