const ESCAPES: Record<string, string> = { 0: '\0', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a' };
const ESCAPE = /\\(u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|[01][0-7]{2}|[^])/u.source;

/** Spark's raw string, a string in either kind of quotes, or a name in backticks. */
export const QUOTED =
  /\b[rR](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\[^]|'')*'(?!')|"(?:[^"\\]|\\[^]|"")*"(?!")|`(?:[^`]|``)*`(?!`)/u;

/** The text that a match of `QUOTED` stands for. */
export function unquote(quoted: string): string {
  if (/^r/i.test(quoted)) return quoted.slice(2, -1);
  const [quote, body] = [quoted.charAt(0), quoted.slice(1, -1)];
  if (quote === '`') return body.replaceAll('``', '`');
  return body.replace(new RegExp(`${ESCAPE}|${quote}{2}`, 'gu'), (_, escape: string | undefined) =>
    escape === undefined ? quote : unescape(escape),
  );
}

/** In Spark `"x"` is a string, which PostgreSQL would take for a column. */
export function withPostgresQuotes(sparkExpression: string): string {
  return sparkExpression.replace(new RegExp(QUOTED, 'gu'), (quoted) => {
    const quote = quoted.startsWith('`') ? '"' : "'";
    return quote + unquote(quoted).replaceAll(quote, quote + quote) + quote;
  });
}

function unescape(escape: string): string {
  if (/^u./i.test(escape)) return String.fromCodePoint(parseInt(escape.slice(1), 16));
  if (/^\d{3}/.test(escape)) return String.fromCodePoint(parseInt(escape, 8));
  // These two keep their backslash, for LIKE.
  if (escape === '%' || escape === '_') return `\\${escape}`;
  return ESCAPES[escape] ?? escape;
}
