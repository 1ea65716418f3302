import { Cursor } from './cursor.js';
import { DATABEND } from './databend.js';
import { ScriptError } from './script-error.js';
import { call } from './spark.js';
import type { Step } from './statement.js';
import { isJsonObject, type Token, tokenize } from './tokens.js';

const STATEMENTS = { ...DATABEND, CALL: call };
const FIRST_WORDS = Object.keys(STATEMENTS) as (keyof typeof STATEMENTS)[];

/** Every statement of a script, or a `ScriptError` for its first fault. */
export function parseScript(script: string): Step[] {
  const steps: Step[] = [];
  for (const tokens of tokenize(script)) {
    const cursor = new Cursor(tokens.filter(({ kind }) => kind !== 'comment'));
    if (cursor.peek().kind === 'end') continue;
    const { offset } = cursor;
    const statement = STATEMENTS[cursor.choose(...FIRST_WORDS)](cursor);
    if (!cursor.take('";"', ({ kind }) => kind === 'end')) cursor.fail();
    steps.push({ statement, offset, comment: jsonCommentBefore(offset, tokens) });
  }
  if (steps.length === 0) throw new ScriptError(script.length, 'expected a statement, found none');
  return steps;
}

function jsonCommentBefore(offset: number, tokens: Token[]): string | undefined {
  return tokens.findLast((token) => token.offset < offset && isJsonObject(token.value))?.value;
}
