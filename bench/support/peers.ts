import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { condaPrefix, installFromCondaForge } from '../../src/local/programs.js';

const PEERS = {
  // The 1.x builds on conda-forge are debug builds, and would flatter us.
  deltalake: ['deltalake=0.18.2'],
  pyiceberg: ['pyiceberg', 'pyarrow', 'sqlalchemy', 'psycopg2'],
};

type Peer = keyof typeof PEERS;

/** A Python that has the peer, installed if need be. Undefined, with a message, if it is not to be had. */
export function pythonWith(peer: Peer): string | undefined {
  const python = join(condaPrefix(peer), 'bin', 'python');
  if (existsSync(python) || installFromCondaForge(peer, PEERS[peer])) return python;
  console.log(`  SKIPPED ${peer}: it takes micromamba, mamba or conda on PATH.`);
  return undefined;
}

/** Runs a task of `bench/peers/`, and returns the seconds that it reports for each step; none if it was skipped. */
export async function timePeer(peer: Peer, ...args: string[]): Promise<Partial<Record<string, number>>> {
  const python = pythonWith(peer);
  if (!python) return {};
  const script = fileURLToPath(new URL(`../peers/time_${peer}.py`, import.meta.url));
  return JSON.parse((await promisify(execFile)(python, [script, ...args])).stdout) as Record<string, number>;
}
