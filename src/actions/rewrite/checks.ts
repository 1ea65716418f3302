import pMap from 'p-map';
import { MetastoreError, SqlState } from '../../errors.js';
import { crc32OfFile } from '../../parquet/checksum.js';

const CHECKS_IN_FLIGHT = 4;

/** DuckDB checks no page checksum, so a damaged input would otherwise become a sound-looking output. */
export async function checkChecksums(
  files: { localPath: string; uri: string; crc32: number }[],
): Promise<void> {
  const check = async ({ localPath, uri, crc32 }: (typeof files)[number]): Promise<void> => {
    const found = await crc32OfFile(localPath);
    if (found === crc32) return;
    throw new MetastoreError(SqlState.unreadableParquet, `${uri} is damaged`, {
      detail: `Its CRC-32 is ${found}, and was ${crc32} when it was written.`,
      hint: 'Restore the file from a backup. Nothing was made from it.',
    });
  };
  await pMap(files, check, { concurrency: CHECKS_IN_FLIGHT });
}

export function checkRowCount(written: number, expected: number): void {
  if (written === expected) return;
  throw new MetastoreError(
    SqlState.unreadableParquet,
    'the files do not hold the rows that the catalog records',
    {
      detail: `${written} rows were written, and ${expected} were expected.`,
      hint: 'Nothing was changed. Run metastore.verify(deep => true) on the table.',
    },
  );
}
