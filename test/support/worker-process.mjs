// A worker that a test can hold at named points, stall and kill.
import { pino } from 'pino';
import { startWorker } from '../../dist/worker/worker.js';

const holds = new Map();

process.on('message', ({ hold, release }) => {
  if (hold) holds.set(hold.point, { ...hold, waiting: [] });
  if (release) {
    holds.get(release)?.waiting.forEach((resume) => resume());
    holds.delete(release);
  }
  process.send({ acknowledged: true });
});

async function onPoint(point, job) {
  const hold = holds.get(point);
  if (!hold || (hold.kind && hold.kind !== job.kind) || hold.skip-- > 0) return;
  process.send({ reached: point, jobId: job.id });
  await new Promise((resume) => hold.waiting.push(resume));
}

const worker = await startWorker({
  connectionString: process.env.DATABASE_URL,
  logger: pino({ level: process.env.WORKER_LOG_LEVEL ?? 'silent' }),
  onPoint,
  ...JSON.parse(process.argv[2]),
});
process.on('SIGTERM', () => worker.stop());
process.on('disconnect', () => process.exit());
process.send({ ready: true, id: worker.id, queryPort: worker.queryPort });
await worker.stopped;
process.exit();
