import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';

test.each([
  [{ 'cli/a.ts': "import '../db/b.js';", 'db/b.ts': '' }, 0, /^$/],
  [{ 'db/b.ts': "await import('../cli/a.js');", 'cli/a.ts': '' }, 1, /not in a lower layer/],
  [{ 'db/a.ts': "import './b.js';", 'db/b.ts': "export * from './a.js';" }, 1, /cycle/],
  [{ 'new/a.ts': '' }, 1, /has no layer/],
])('the import check on %j exits with %d', (files, status, message) => {
  const root = mkdtempSync(join(tmpdir(), 'pg-metastore-imports-'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  const result = spawnSync(process.execPath, ['scripts/check-imports.mjs', root], { encoding: 'utf8' });
  rmSync(root, { recursive: true });
  expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) });
});
