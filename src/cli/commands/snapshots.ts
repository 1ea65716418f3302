import type { Command } from 'commander';
import { withMetastore } from '../connect.js';
import { printJsonArray, printTable } from '../listing.js';
import { examples, wholeNumber } from '../usage.js';

interface Options {
  limit?: number;
  json?: boolean;
}

export function addSnapshots(program: Command): void {
  program
    .command('snapshots')
    .summary('list snapshots')
    .description('List snapshots, newest first. Their ids and times are what "expire" and "query" take.')
    .argument('[table]', 'only this [schema.]table')
    .option('--limit <n>', 'list at most this many (default: all)', wholeNumber(1))
    .option('--json', 'print JSON')
    .addHelpText('after', examples('snapshots', 'snapshots sales --limit 5 --json'))
    .action(run);
}

function run(table: string | undefined, { limit, json }: Options): Promise<void> {
  return withMetastore((metastore) => {
    const snapshots = metastore.snapshots({ table, limit });
    if (json) return printJsonArray(snapshots);
    return printTable(snapshots, {
      snapshot_id: 'number',
      snapshot_time: 'text',
      table_name: 'text',
      operation: 'text',
      rows: 'number',
      files: 'number',
      state: 'text',
    });
  });
}
