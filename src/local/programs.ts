import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

export function findOnPath(program: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .filter((directory) => directory !== '')
    .map((directory) => join(directory, program))
    .find((path) => existsSync(path));
}

/** Where a conda-forge package is kept. Root's home is closed to the user that a server drops to. */
export function condaPrefix(packageName: string): string {
  const cache = isRoot() ? '/var/cache' : (process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'));
  return join(cache, 'pg-metastore', packageName);
}

/** Installs a package into its `condaPrefix`. False if that fails or there is no conda client. */
export function installFromCondaForge(packageName: string, specs = [packageName]): boolean {
  const client = ['micromamba', 'mamba', 'conda'].find(findOnPath);
  const source = ['--override-channels', '-c', 'conda-forge'];
  return (
    client !== undefined &&
    runInstaller(client, ['create', '-y', '-q', '-p', condaPrefix(packageName), ...source, ...specs])
  );
}

export function installFromApt(packageName: string): boolean {
  if (!isRoot() || findOnPath('apt-get') === undefined) return false;
  runInstaller('apt-get', ['update', '-qq']);
  return runInstaller('apt-get', ['install', '-y', '-qq', '--no-install-recommends', packageName]);
}

function runInstaller(program: string, args: string[]): boolean {
  process.stderr.write(`Running ${program} ${args.join(' ')}\n`);
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  return spawnSync(program, args, { env, stdio: ['ignore', 2, 2] }).status === 0;
}
