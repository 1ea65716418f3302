import { open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import pg from 'pg';
import { SUPERUSER, prepareCluster, serverEnvironment } from './postgres-cluster.js';
import { LOOPBACK, freePort, startServerProcess, type ServerProcess } from './server-process.js';

export interface PostgresOptions {
  /** Holds the cluster, its password and its log. Created if missing, and reused if not. */
  dataDir: string;
  port?: number | undefined;
  settings?: Record<string, string>;
}

export interface PrivatePostgres {
  port: number;
  binDir: string;
  /** The superuser's connection URL, with its password. */
  url(database?: string): string;
  stop(): Promise<void>;
  restart(): Promise<void>;
}

/** Starts a PostgreSQL server on loopback that ends, at the latest, when this process does. */
export async function startPostgres(options: PostgresOptions): Promise<PrivatePostgres> {
  const dataDir = resolve(options.dataDir);
  const { binDir, password, user, serverPath } = prepareCluster(dataDir);
  const port = await freePort(options.port);
  const url = (database = 'postgres'): string =>
    `postgres://${SUPERUSER}:${password}@${LOOPBACK}:${port}/${encodeURIComponent(database)}`;
  const settings = { ...options.settings, port, listen_addresses: LOOPBACK, unix_socket_directories: '' };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);

  async function launch(): Promise<ServerProcess> {
    const directory = await open(dataDir);
    return startServerProcess({
      name: 'PostgreSQL',
      command: [join(binDir, 'postgres'), '-D', serverPath, ...flags],
      logPath: join(dataDir, 'postgres.log'),
      isReady: () => acceptsConnections(url()),
      env: serverEnvironment(),
      user,
      descriptor: directory.fd,
    }).finally(() => directory.close());
  }

  let server = await launch();
  return {
    port,
    binDir,
    url,
    stop: () => server.stop(),
    async restart() {
      await server.stop();
      server = await launch();
    },
  };
}

async function acceptsConnections(connectionString: string): Promise<boolean> {
  const client = new pg.Client({ connectionString, ssl: false, connectionTimeoutMillis: 5000 });
  try {
    await client.connect();
    return true;
  } catch {
    return false;
  } finally {
    await client.end();
  }
}
