import type { Command } from 'commander';
import { printTable } from '../listing.js';
import { printLines } from '../output.js';
import { stopSignal } from '../signals.js';
import { examples } from '../usage.js';

export function addDemo(program: Command): void {
  program
    .command('demo')
    .summary('load, expire and delete, end to end')
    .description(
      'On a private PostgreSQL in a temporary directory: load a few batches, expire one, have the worker ' +
        'delete its files, and check the outcome. Nothing is left behind.',
    )
    .argument('[files...]', 'Parquet files to use instead of sample rows; the demo works on copies')
    .addHelpText('after', examples('demo', 'demo monday.parquet tuesday.parquet'))
    .action(run);
}

async function run(files: string[]): Promise<void> {
  const signal = stopSignal();
  const { runDemo } = await import('../../local/demo/demo.js');
  await runDemo(files, { say: printLines, table: printTable, signal });
}
