import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { MetastoreError, SqlState } from '../errors.js';
import { condaPrefix, findOnPath, installFromApt, installFromCondaForge } from './programs.js';

const DEBIAN_VERSIONS = '/usr/lib/postgresql';
const OLDEST_MAJOR_VERSION = 14;

/** The directory of an installed server. A data directory opens only under the version that made it. */
export function findPostgresBinDir(wantedMajor?: number): string | undefined {
  const chosen = process.env.PG_METASTORE_PG_BIN;
  if (chosen) return requireChosen(resolve(chosen));
  return candidates().find((binDir) => {
    const major = majorVersion(binDir);
    return wantedMajor === undefined ? major >= OLDEST_MAJOR_VERSION : major === wantedMajor;
  });
}

/** Finds the server's binaries, installing them if need be. */
export function requirePostgresBinDir(wantedMajor?: number): string {
  const found = findPostgresBinDir(wantedMajor) ?? (wantedMajor === undefined ? install() : undefined);
  if (found !== undefined) return found;
  const command =
    process.platform === 'darwin'
      ? `brew install postgresql@${wantedMajor ?? 17}`
      : `sudo apt-get install postgresql${wantedMajor === undefined ? '' : `-${wantedMajor}`}`;
  const version = wantedMajor ?? `${OLDEST_MAJOR_VERSION} or later`;
  throw new MetastoreError(SqlState.wrongState, `PostgreSQL ${version} is not installed`, {
    hint: `Run "${command}", or set PG_METASTORE_PG_BIN to the directory that holds initdb.`,
  });
}

function install(): string | undefined {
  const fromApt = installFromApt('postgresql') ? findPostgresBinDir() : undefined;
  return fromApt ?? (installFromCondaForge('postgresql') ? findPostgresBinDir() : undefined);
}

function requireChosen(binDir: string): string {
  if (majorVersion(binDir) >= OLDEST_MAJOR_VERSION) return binDir;
  throw new MetastoreError(SqlState.badArgument, 'PG_METASTORE_PG_BIN holds no usable PostgreSQL', {
    detail: binDir,
    hint: `Name the directory with initdb and postgres of version ${OLDEST_MAJOR_VERSION} or later.`,
  });
}

function candidates(): string[] {
  const onPath = findOnPath('initdb');
  const debian = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  return [
    ...(onPath === undefined ? [] : [dirname(realpathSync(onPath))]),
    ...debian.sort((a, b) => Number(b) - Number(a)).map((major) => join(DEBIAN_VERSIONS, major, 'bin')),
    join(condaPrefix('postgresql'), 'bin'),
  ];
}

/** Zero where there is no server, as in a client-only installation. */
function majorVersion(binDir: string): number {
  if (!existsSync(join(binDir, 'initdb'))) return 0;
  const { status, stdout } = spawnSync(join(binDir, 'postgres'), ['--version'], { encoding: 'utf8' });
  return status === 0 ? Number(/\d+/.exec(stdout)?.[0] ?? 0) : 0;
}
