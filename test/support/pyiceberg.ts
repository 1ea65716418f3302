import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const SCRIPT = fileURLToPath(new URL('./pyiceberg.py', import.meta.url));

interface Reply {
  rows: Record<string, unknown>[];
  files: number;
  seconds: number;
  error?: string;
}

/** PyIceberg's SqlCatalog on a catalog's database, in a process of its own. */
export function startPyIceberg(python: string, databaseUrl: string, s3Endpoint?: string) {
  const url = new URL(databaseUrl);
  const properties = {
    uri: `${url.href.replace(/^\w+/, 'postgresql+psycopg2')}?options=-csearch_path=metastore`,
    init_catalog_tables: 'false',
    ...(s3Endpoint && { 's3.endpoint': s3Endpoint, 's3.region': 'us-east-1' }),
  };
  // -P keeps the script's own name from hiding the package.
  const child = spawn(python, ['-P', SCRIPT, JSON.stringify([url.pathname.slice(1), properties])], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const replies = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async ask(table: string, options: object = {}): Promise<Reply> {
      child.stdin.write(`${JSON.stringify({ table: `main.${table}`, ...options })}\n`);
      const reply = JSON.parse((await replies.next()).value as string) as Reply;
      if (reply.error) throw new Error(reply.error);
      return reply;
    },
    async stop(): Promise<void> {
      child.stdin.end();
      await once(child, 'exit');
    },
  };
}
