import type { Command } from 'commander';
import { runJob } from '../run-job.js';
import { filesAndSize } from '../text.js';
import { examples, wholeNumber } from '../usage.js';

export function addUndo(program: Command): void {
  program
    .command('undo')
    .summary('bring back the rows of an expiry')
    .description('Reverse an expiry, all or nothing. It is refused once the deletion of its files has begun.')
    .argument('<job>', 'the job id that "expire" printed', wholeNumber(1))
    .option('--json', 'print the result as JSON')
    .addHelpText('after', examples('undo 12'))
    .action((jobId: number, { json }: { json?: boolean }) =>
      runJob({
        json,
        submit: (metastore) => metastore.undo(jobId),
        describe: (result) => [`Undid job ${jobId}, restoring ${filesAndSize(result)}.`],
      }),
    );
}
