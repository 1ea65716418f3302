import { oneOf, ScriptError } from './script-error.js';
import type { Token } from './tokens.js';

const SHOWN_CHARACTERS = 40;

/** Reads one statement's tokens. It remembers what was tried at a place, so that an error lists it all. */
export class Cursor {
  private index = 0;
  private tried: string[] = [];

  /** The last token must be an `end`. */
  constructor(private readonly tokens: Token[]) {}

  get offset(): number {
    return this.peek().offset;
  }

  peek(ahead = 0): Token {
    return this.tokens[Math.min(this.index + ahead, this.tokens.length - 1)] as Token;
  }

  /** Takes a keyword, in any letter case, or a symbol. */
  accept(text: string): boolean {
    const label = /^\w/.test(text) ? text : `"${text}"`;
    return this.take(label, (token) => token.text.toLowerCase() === text.toLowerCase()) !== undefined;
  }

  expect(...texts: string[]): void {
    for (const text of texts) if (!this.accept(text)) this.fail();
  }

  choose<Text extends string>(...texts: Text[]): Text {
    return texts.find((text) => this.accept(text)) ?? this.fail();
  }

  take(label: string, matches: (token: Token) => boolean): Token | undefined {
    const token = this.peek();
    if (!matches(token)) {
      this.tried.push(label);
      return undefined;
    }
    this.index++;
    this.tried = [];
    return token;
  }

  /** A bare word, or one in backticks or double quotes. */
  name(label: string): string {
    const isName = ({ kind, text, value }: Token): boolean =>
      kind === 'word' || (/^["`]/.test(text) && value !== '');
    return (this.take(label, isName) ?? this.fail()).value;
  }

  /** A name of up to `maxParts`, with dots between them. */
  path(label: string, maxParts: number): string[] {
    const parts = [this.name(label)];
    while (parts.length < maxParts && this.accept('.')) parts.push(this.name(label));
    return parts;
  }

  string(label = 'a quoted string'): string {
    return (this.take(label, ({ kind, text }) => kind === 'quoted' && !text.startsWith('`')) ?? this.fail())
      .value;
  }

  wholeNumber(): number {
    const token = this.take('a whole number', ({ text }) => /^\d+L?$/i.test(text)) ?? this.fail();
    const value = parseInt(token.text, 10);
    if (Number.isSafeInteger(value)) return value;
    throw new ScriptError(token.offset, `expected a number up to ${Number.MAX_SAFE_INTEGER}`);
  }

  /** `TIMESTAMP '…'`, `DATE '…'`, or a string with or without `::TIMESTAMP`. SQL checks its format. */
  time(): string {
    if (!this.accept('TIMESTAMP')) this.accept('DATE');
    const { offset } = this;
    const time = this.string('a quoted time');
    // SQL would take it for the default, so an unset variable in a script would go unnoticed.
    if (time.trim() === '') throw new ScriptError(offset, 'expected a time, found an empty string');
    if (this.accept('::')) this.expect('TIMESTAMP');
    return time;
  }

  /** Items in parentheses, with commas between them. */
  list<Item>(item: (index: number) => Item): Item[] {
    const items: Item[] = [];
    this.expect('(');
    if (this.accept(')')) return items;
    do items.push(item(items.length));
    while (this.accept(','));
    this.expect(')');
    return items;
  }

  fail(): never {
    const { text, offset } = this.peek();
    const shown = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}...` : text;
    const found = text === '' ? 'the end of the input' : `"${shown.replace(/\s/g, ' ')}"`;
    throw new ScriptError(offset, `expected ${oneOf(this.tried)}, found ${found}`);
  }
}
