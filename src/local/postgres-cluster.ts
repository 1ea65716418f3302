import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { MetastoreError, SqlState, messageOf } from '../errors.js';
import { requirePostgresBinDir } from './postgres-binaries.js';
import { isRoot } from './programs.js';

export const SUPERUSER = 'postgres';

export interface Cluster {
  binDir: string;
  password: string;
  /** Who runs the server, when we are root: PostgreSQL refuses to. */
  user: { uid: number; gid: number } | undefined;
  /** The cluster's directory as a server sees it, given the data directory as descriptor 3. */
  serverPath: string;
}

/** Makes a cluster inside `dataDir`, unless one is there. */
export function prepareCluster(dataDir: string): Cluster {
  const versionPath = join(dataDir, 'cluster', 'PG_VERSION');
  const major = fs.existsSync(versionPath) ? Number(fs.readFileSync(versionPath, 'utf8')) : undefined;
  const binDir = requirePostgresBinDir(major);
  const user = isRoot() ? unprivilegedUser() : undefined;
  // A descriptor lets that user into a directory whose parents, such as root's home, are closed to it.
  const serverDir = user && fs.existsSync('/proc/self/fd') ? '/proc/self/fd/3' : dataDir;
  if (major === undefined) createCluster(dataDir, serverDir, { binDir, user });
  const password = fs.readFileSync(join(dataDir, 'password'), 'utf8');
  return { binDir, user, password, serverPath: join(serverDir, 'cluster') };
}

/** The server's environment, without the PG* variables that are meant for other servers. */
export function serverEnvironment(): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, TZ: process.env.TZ, LC_ALL: 'C' };
}

function createCluster(dataDir: string, serverDir: string, owner: Pick<Cluster, 'binDir' | 'user'>): void {
  // The cluster gets its name last, so an interrupted initdb is simply done again.
  const draft = join(dataDir, 'cluster.new');
  const passwordPath = join(dataDir, 'password');
  fs.rmSync(draft, { recursive: true, force: true });
  fs.mkdirSync(draft, { recursive: true });
  fs.writeFileSync(passwordPath, randomBytes(18).toString('hex'), { mode: 0o600 });
  if (owner.user) {
    fs.chmodSync(dataDir, 0o711);
    for (const path of [draft, passwordPath]) fs.chownSync(path, owner.user.uid, owner.user.gid);
  }

  const descriptor = fs.openSync(dataDir, 'r');
  const result = spawnSync(
    join(owner.binDir, 'initdb'),
    [
      `--pgdata=${join(serverDir, 'cluster.new')}`,
      `--pwfile=${join(serverDir, 'password')}`,
      `--username=${SUPERUSER}`,
      '--auth=scram-sha-256',
      '--encoding=UTF8',
      '--locale=C',
    ],
    { ...owner.user, cwd: '/', env: serverEnvironment(), stdio: ['ignore', 'ignore', 'pipe', descriptor] },
  );
  fs.closeSync(descriptor);
  if (result.status !== 0) {
    throw new MetastoreError(SqlState.wrongState, `could not create a PostgreSQL cluster in ${dataDir}`, {
      detail: result.error ? messageOf(result.error) : result.stderr.toString().trim(),
      hint: `Check that the disk has room and that any user may run the programs in ${owner.binDir}.`,
    });
  }
  fs.renameSync(draft, join(dataDir, 'cluster'));
}

function unprivilegedUser(): { uid: number; gid: number } {
  const id = (flag: string): number => {
    const { status, stdout } = spawnSync('id', [flag, 'nobody'], { encoding: 'utf8' });
    return status === 0 ? Number(stdout) : 65534;
  };
  return { uid: id('-u'), gid: id('-g') };
}
