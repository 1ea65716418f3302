import type { Command } from 'commander';
import { checkCatalog, connectionString } from '../connect.js';
import { stopSignal, whenAborted } from '../signals.js';
import { examples, wholeNumber } from '../usage.js';

interface Options {
  once?: boolean;
  concurrency?: number;
}

export function addWorker(program: Command): void {
  program
    .command('worker')
    .summary('run jobs')
    .description(
      'Run jobs until SIGINT or SIGTERM; a second signal exits at once. Any number of workers may share ' +
        'a catalog. S3 credentials come from the AWS_* variables or a profile.',
    )
    .option('--once', 'run the queued jobs, then exit')
    .option('--concurrency <n>', 'jobs to run at the same time', wholeNumber(1, 256))
    .addHelpText('after', examples('worker', 'worker --once    # from cron'))
    .action(run);
}

async function run({ once, concurrency }: Options): Promise<void> {
  const signal = stopSignal();
  await checkCatalog();
  const { startWorker } = await import('../../worker/worker.js');
  const worker = await startWorker({ connectionString: connectionString(), concurrency });
  try {
    await Promise.race([worker.stopped, whenAborted(signal), ...(once ? [worker.drain()] : [])]);
  } finally {
    await worker.stop();
  }
}
