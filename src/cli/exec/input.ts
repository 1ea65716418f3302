import { MetastoreError, SqlState } from '../../errors.js';

/** A script is held whole, because all of it is checked before any of it runs. */
const MAX_SCRIPT_BYTES = 4 * 1024 * 1024;

export async function readScript(input: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of input) {
    sizeBytes += chunk.length;
    if (sizeBytes > MAX_SCRIPT_BYTES) {
      throw new MetastoreError(SqlState.pastLimit, 'the input is longer than 4 MiB', {
        hint: 'Split it into several runs. One statement may take 64 KiB.',
      });
    }
    chunks.push(chunk);
  }
  return decode(Buffer.concat(chunks));
}

function decode(bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new MetastoreError(SqlState.badArgument, `the input is not valid ${encoding}`, {
      hint: 'Save the script as UTF-8 or UTF-16.',
      cause,
    });
  }
}

/** A script starts with a byte order mark or an ASCII character, half of which is zero in UTF-16. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'UTF-16LE';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'UTF-16BE';
  return 'UTF-8';
}
