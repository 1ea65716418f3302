import type { Command } from 'commander';
import type { ViewOptions } from '../../worker/view-service.js';
import { checkCatalog, connectionString } from '../connect.js';
import { stopSignal, whenAborted } from '../signals.js';
import { examples, oneValue, wholeNumber } from '../usage.js';

interface Options {
  once?: boolean;
  concurrency?: number;
  queryPort?: number;
  queryHost?: string;
  queryAdvertise?: string;
  queryTlsCert?: string;
  queryTlsKey?: string;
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
    .option('--query-port <port>', 'serve views on this port; 0 picks a free one', wholeNumber(0, 65535))
    .option('--query-host <address>', 'the address to listen on (default: 127.0.0.1)', oneValue)
    .option('--query-advertise <host>', 'the name by which PostgreSQL reaches this worker', oneValue)
    .option('--query-tls-cert <file>', 'require TLS, with this PEM certificate', oneValue)
    .option('--query-tls-key <file>', "the certificate's private key", oneValue)
    .addHelpText('after', examples('worker', 'worker --query-port 5433', 'worker --once    # from cron'))
    .action(run);
}

function viewOptions(options: Options, command: Command): ViewOptions {
  const { queryPort, queryHost, queryAdvertise, queryTlsCert: certFile, queryTlsKey: keyFile } = options;
  if (queryPort === undefined && (queryHost ?? queryAdvertise ?? certFile ?? keyFile)) {
    command.error('error: the other --query-* options need --query-port');
  }
  if (!certFile !== !keyFile) command.error('error: give both --query-tls-cert and --query-tls-key');
  const queryTls = certFile && keyFile ? { certFile, keyFile } : undefined;
  return { queryPort, queryHost, queryAdvertisedHost: queryAdvertise, queryTls };
}

async function run(options: Options, command: Command): Promise<void> {
  const { once, concurrency } = options;
  const views = viewOptions(options, command);
  const signal = stopSignal();
  await checkCatalog();
  const { startWorker } = await import('../../worker/worker.js');
  const worker = await startWorker({ connectionString: connectionString(), concurrency, ...views });
  try {
    await Promise.race([worker.stopped, whenAborted(signal), ...(once ? [worker.drain()] : [])]);
  } finally {
    await worker.stop();
  }
}
