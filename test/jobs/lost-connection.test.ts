import { expect, test } from '@jest/globals';
import { createLake } from '../support/lake.js';
import { startPostgresProxy } from '../support/postgres-proxy.js';

test('a worker outlives a connection that breaks as the queue removes a finished entry', async () => {
  const lake = await createLake();
  const proxy = await startPostgresProxy(lake.url);
  await lake.worker.stop();
  const worker = await lake.startWorker({ url: proxy.url });
  try {
    const cut = proxy.cutAt(/delete from \S+_private_jobs as jobs/, 'before');
    const table = await lake.table();
    await lake.load(table, 1);
    await cut;
    await lake.load(table, 2);
    expect(worker.isRunning()).toBe(true);
  } finally {
    await lake.close();
    proxy.close();
  }
});
