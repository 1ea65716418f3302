import type { Metastore } from '../client/metastore.js';
import type { Notice } from '../client/results.js';
import { printMessage } from './output.js';

/** Undefined leaves the choice to the `PG*` variables. */
export function connectionString(): string | undefined {
  return process.env.DATABASE_URL || undefined;
}

/** Commands wait for their jobs, so the advice to call `wait()` is left out. */
function relayNotice({ hint, ...notice }: Notice): void {
  printMessage(hint?.startsWith('SELECT metastore.wait(') ? notice : { ...notice, hint });
}

export async function withMetastore(use: (metastore: Metastore) => Promise<void>): Promise<void> {
  const { Metastore } = await import('../client/metastore.js');
  const metastore = await Metastore.connect({ connectionString: connectionString(), onNotice: relayNotice });
  try {
    await use(metastore);
  } finally {
    await metastore.close();
  }
}

/** Gives commands that open their own connections the client's advice on a missing server or catalog. */
export function checkCatalog(): Promise<void> {
  return withMetastore(() => Promise.resolve());
}
