import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const ENTRY = fileURLToPath(new URL('./worker-process.mjs', import.meta.url));

/** Starts a worker from dist/ in a process of its own. */
export async function startWorkerProcess(url, env = {}, options = {}) {
  const child = fork(ENTRY, [JSON.stringify(options)], {
    env: { ...process.env, UV_THREADPOOL_SIZE: '16', ...env, DATABASE_URL: url },
    execArgv: [],
  });
  // Each hold that is never reached leaves a listener.
  child.setMaxListeners(0);
  const exited = once(child, 'exit').then(([code]) => code);
  const message = (matches) =>
    new Promise((resolve) => {
      const listen = (received) => {
        if (!matches(received)) return;
        child.off('message', listen);
        resolve(received);
      };
      child.on('message', listen);
    });
  const tell = async (request) => {
    const acknowledged = message((received) => received.acknowledged);
    // The callback takes the error of a worker that has died.
    child.send(request, () => undefined);
    await Promise.race([acknowledged, exited]);
  };
  const signal = (name) => {
    child.kill(name);
    return exited;
  };

  const started = await Promise.race([message((received) => received.ready), exited]);
  if (!started?.ready) {
    throw new Error('the worker did not start');
  }
  return {
    id: started.id,
    pid: child.pid,
    queryPort: started.queryPort,
    exited,
    isRunning: () => child.exitCode === null && child.signalCode === null,
    stop: () => signal('SIGTERM'),
    kill: () => signal('SIGKILL'),
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    /** Holds every job, or those of one kind, that comes to the point after the first `skip` times. */
    async holdAt(point, { kind = undefined, skip = 0 } = {}) {
      const reached = message((received) => received.reached === point).then(({ jobId }) => jobId);
      await tell({ hold: { point, kind, skip } });
      return { reached, release: () => tell({ release: point }) };
    },
  };
}
