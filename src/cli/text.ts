const NAMED_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];

/** Spells out the characters with which data could move the cursor, recolour or reorder a terminal's text. */
export function harmless(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => NAMED_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function size(bytes: number): string {
  const power = BYTE_UNITS.findLastIndex((_, index) => bytes >= 1024 ** index);
  return power < 1 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${BYTE_UNITS[power]}`;
}

export function filesAndSize({ files, bytes }: { files: number; bytes: number }): string {
  return `${count(files, 'file')} (${size(bytes)})`;
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
