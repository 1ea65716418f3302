import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { condaPrefix, findOnPath, installFromCondaForge } from '../../src/local/programs.js';
import { LOOPBACK, freePort, startServerProcess } from '../../src/local/server-process.js';
import { dockerAnswers } from './docker.js';

const ACCESS_KEY = 'pg-metastore';

export interface Minio {
  endpoint: string;
  /** The AWS_* variables that a client of this server needs. */
  environment: Record<string, string>;
  stop(): Promise<void>;
}

/** Starts an empty MinIO on loopback, from PATH, Docker or conda-forge. */
export async function startMinio(): Promise<Minio> {
  const cached = join(condaPrefix('minio-server'), 'bin', 'minio');
  const installed = findOnPath('minio') ?? (existsSync(cached) ? cached : undefined);
  if (installed) return startBinary(installed);
  if (dockerAnswers()) return startContainer();
  if (installFromCondaForge('minio-server')) return startBinary(cached);
  throw new Error('MinIO is not to be had: put minio or micromamba on PATH, or start Docker.');
}

async function startBinary(program: string): Promise<Minio> {
  const directory = await mkdtemp(join(tmpdir(), 'pg-metastore-minio-'));
  const address = `${LOOPBACK}:${await freePort()}`;
  const secret = randomUUID();
  const server = await startServerProcess({
    name: 'MinIO',
    command: [program, 'server', '--quiet', '--address', address, join(directory, 'data')],
    logPath: join(directory, 'minio.log'),
    env: {
      PATH: process.env.PATH,
      HOME: directory,
      MINIO_ROOT_USER: ACCESS_KEY,
      MINIO_ROOT_PASSWORD: secret,
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
    },
    isReady: () =>
      fetch(`http://${address}/minio/health/cluster`).then(
        (response) => response.ok,
        () => false,
      ),
  });
  return {
    endpoint: `http://${address}`,
    environment: clientEnvironment(secret),
    async stop() {
      await server.stop();
      await rm(directory, { recursive: true });
    },
  };
}

async function startContainer(): Promise<Minio> {
  const { MinioContainer } = await import('@testcontainers/minio');
  const secret = randomUUID();
  const container = await new MinioContainer('minio/minio:RELEASE.2024-12-18T13-15-44Z')
    .withUsername(ACCESS_KEY)
    .withPassword(secret)
    .start();
  return {
    endpoint: container.getConnectionUrl(),
    environment: clientEnvironment(secret),
    stop: async () => void (await container.stop()),
  };
}

function clientEnvironment(secret: string): Record<string, string> {
  return {
    AWS_ACCESS_KEY_ID: ACCESS_KEY,
    AWS_SECRET_ACCESS_KEY: secret,
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
}
