import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach } from '@jest/globals';
import { Table, tableToIPC } from 'apache-arrow';
import { Engine } from '../../src/parquet/engine.js';
import { scanSql } from '../../src/parquet/scan.js';
import { writeParquet } from '../support/parquet.js';

const wasm = createRequire(import.meta.url)('parquet-wasm/node');

/** Table columns from `{ name: type }`, with room between the ids for nested fields. */
export function columnsOf(types) {
  return Object.entries(types).map(([name, type], index) => ({ fieldId: 1 + 100 * index, name, type }));
}

/** A fresh engine and directory for each test. */
export function useEngine() {
  const fixture = {
    dir: '',
    engine: undefined,
    async file(selectSql, name = 'input.parquet', copyOptions = undefined) {
      const localPath = join(fixture.dir, name);
      await writeParquet(localPath, selectSql, copyOptions);
      return { localPath, name };
    },
    async bytes(content, name = 'input.parquet') {
      const localPath = join(fixture.dir, name);
      await writeFile(localPath, content);
      return { localPath, name };
    },
    /** A file written by arrow-rs. */
    arrowFile(vectors, name = 'arrow.parquet') {
      const table = wasm.Table.fromIPCStream(tableToIPC(new Table(vectors), 'stream'));
      return fixture.bytes(wasm.writeParquet(table), name);
    },
    scan(files, columns) {
      return fixture.engine.rows(`select columns(*)::varchar from (${scanSql(files, columns)})`);
    },
  };
  beforeEach(async () => {
    fixture.dir = await mkdtemp(join(tmpdir(), 'parquet-test-'));
    fixture.engine = await Engine.open({ scratchDir: join(fixture.dir, 'scratch') });
  });
  afterEach(async () => {
    fixture.engine.close();
    await rm(fixture.dir, { recursive: true });
  });
  return fixture;
}
