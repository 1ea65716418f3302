import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Stands between the workers and PostgreSQL, to cut a connection at a chosen statement. */
export async function startPostgresProxy(serverUrl) {
  const url = new URL(serverUrl);
  const serverPort = Number(url.port);
  let trap;
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ port: serverPort, host: url.hostname, noDelay: true });
    let dropsAnswer = false;
    const cut = () => [client, server].forEach((socket) => socket.destroy());
    for (const socket of [client, server]) socket.on('error', cut).on('close', cut);
    client.on('data', (bytes) => {
      if (trap?.pattern.test(bytes.toString('latin1'))) {
        dropsAnswer = trap.when === 'after';
        trap.sprung();
        trap = undefined;
        if (!dropsAnswer) return cut();
      }
      server.write(bytes);
    });
    server.on('data', (bytes) => {
      if (!dropsAnswer) client.write(bytes);
      // ReadyForQuery, which follows the commit.
      else if (bytes.includes('Z\0\0\0\x05I')) cut();
    });
  });
  await once(proxy.listen(0, url.hostname), 'listening');
  url.port = String(proxy.address().port);
  return {
    url: url.href,
    /** Cuts the next connection that sends a matching statement, `before` it arrives or `after` it has committed. */
    cutAt: (pattern, when) => new Promise((sprung) => (trap = { pattern, when, sprung })),
    disarm: () => (trap = undefined),
    close: () => proxy.close(),
  };
}
