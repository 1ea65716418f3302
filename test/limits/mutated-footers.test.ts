// For more: FOOTER_RUNS=500 FOOTER_SEED=2 npm test -- test/limits/mutated-footers
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { createCappedLake } from './capped-lake.js';

const numRuns = Number(process.env.FOOTER_RUNS ?? 40);
const seed = Number(process.env.FOOTER_SEED ?? 1);
const TIMEOUT_MS = 120_000 + 1000 * numRuns;
const ROWS = `select range as n, ['a' || range] as s, {x: range / 3, d: range::decimal(9,2)} as r,
  map {range: date '2025-01-01'} as m from range(3000)`;

let lake;
beforeAll(async () => {
  lake = await createCappedLake();
});
afterAll(() => lake.close());

/** Copies of a file with up to three bytes of its footer, or of the footer's length, changed. */
function mutantsOf(sound) {
  const start = sound.length - 8 - sound.readUInt32LE(sound.length - 8);
  const change = fc.tuple(
    fc.integer({ min: start, max: sound.length - 5 }),
    fc.integer({ min: 1, max: 255 }),
  );
  return fc
    .sample(fc.noBias(fc.array(change, { minLength: 1, maxLength: 3 })), { seed, numRuns })
    .map((changes) => {
      const bytes = Buffer.from(sound);
      for (const [offset, flips] of changes) bytes[offset] ^= flips;
      return { changes, bytes };
    });
}

test(
  'a mutated footer loads or gets a clear error, and the worker lives on',
  async () => {
    const sound = await lake.parquetBytes(ROWS, 'row_group_size 2048');
    await lake.root.put('inbox/file.parquet', sound);
    await lake.run(`add_table('mutants', 'lake', $1)`, [`${lake.root.uri}inbox/file.parquet`]);

    const outcomes = new Set();
    let loadedRows = 0;
    for (const { changes, bytes } of mutantsOf(sound)) {
      await lake.root.put('inbox/file.parquet', bytes);
      const {
        rows = 0,
        code = 'loaded',
        message,
      } = await lake.run(`add_files('mutants', 'inbox/file.parquet')`).catch((error) => error);
      expect({ changes, code, message }).toMatchObject({
        code: expect.stringMatching(/^(loaded|22000|42804|0A000|54000)$/),
      });
      outcomes.add(code);
      loadedRows += rows;
    }

    expect([...outcomes]).toEqual(expect.arrayContaining(['loaded', '22000']));
    await lake.expectWorkerUnharmed();
    expect(await lake.query('select count(*), bit_or(hash(n, s, r, m)) > 0 from mutants')).toEqual([
      [String(loadedRows), 'true'],
    ]);
  },
  TIMEOUT_MS,
);
