import { MetastoreError, SqlState } from '../errors.js';
import { quoteName } from './sql-text.js';

export interface Field {
  name: string;
  type: DataType;
}

export type DataType =
  | { kind: 'scalar'; name: string }
  | { kind: 'decimal'; precision: number; scale: number }
  | { kind: 'list'; element: DataType }
  | { kind: 'map'; key: DataType; value: DataType }
  | { kind: 'struct'; fields: Field[] };

export function scalar(name: string): DataType {
  return { kind: 'scalar', name };
}

/** `int32` for a scalar; `decimal`, `list`, `map` or `struct` for the rest. */
export function baseName(type: DataType): string {
  return type.kind === 'scalar' ? type.name : type.kind;
}

/** The children under the names that Parquet gives them, in the order that they take field ids. */
export function childrenOf(type: DataType): Field[] {
  switch (type.kind) {
    case 'list':
      return [{ name: 'element', type: type.element }];
    case 'map':
      return [
        { name: 'key', type: type.key },
        { name: 'value', type: type.value },
      ];
    case 'struct':
      return type.fields;
    default:
      return [];
  }
}

/** Replaces each scalar and decimal, visiting them in the order of Parquet's column chunks. */
export function mapLeaves(type: DataType, replace: (leaf: DataType) => DataType): DataType {
  const visit = (child: DataType): DataType => mapLeaves(child, replace);
  switch (type.kind) {
    case 'list':
      return { kind: 'list', element: visit(type.element) };
    case 'map':
      return { kind: 'map', key: visit(type.key), value: visit(type.value) };
    case 'struct':
      return { kind: 'struct', fields: type.fields.map((field) => ({ ...field, type: visit(field.type) })) };
    default:
      return replace(type);
  }
}

export function printType(type: DataType): string {
  switch (type.kind) {
    case 'scalar':
      return type.name;
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    case 'list':
      return `list<${printType(type.element)}>`;
    case 'map':
      return `map<${printType(type.key)}, ${printType(type.value)}>`;
    case 'struct':
      return `struct<${type.fields.map(printField).join(', ')}>`;
  }
}

function printField({ name, type }: Field): string {
  return `${/^[a-z_][a-z0-9_]*$/.test(name) ? name : quoteName(name)}: ${printType(type)}`;
}

export function parseType(text: string): DataType {
  const parser = new TypeParser(text);
  const type = parser.type();
  parser.end();
  return type;
}

class TypeParser {
  private readonly tokens: string[];
  private position = 0;

  constructor(private readonly text: string) {
    this.tokens = text.match(/"(?:[^"]|"")*"|-?\w+|\S/g) ?? [];
  }

  type(): DataType {
    const name = this.take(/^[a-z]\w*$/);
    switch (name) {
      case 'decimal':
        return { kind: name, precision: this.number(/^\($/, /^,$/), scale: this.number(undefined, /^\)$/) };
      case 'list':
        this.take(/^<$/);
        return { kind: name, element: this.typeBefore(/^>$/) };
      case 'map':
        this.take(/^<$/);
        return { kind: name, key: this.typeBefore(/^,$/), value: this.typeBefore(/^>$/) };
      case 'struct':
        this.take(/^<$/);
        return { kind: name, fields: this.fields() };
      default:
        return scalar(name);
    }
  }

  end(): void {
    if (this.position < this.tokens.length) throw this.malformed();
  }

  private fields(): Field[] {
    const fields: Field[] = [];
    do {
      const token = this.take(/^(\w+|".*")$/s);
      this.take(/^:$/);
      const name = token.startsWith('"') ? token.slice(1, -1).replaceAll('""', '"') : token;
      fields.push({ name, type: this.type() });
    } while (this.take(/^[,>]$/) === ',');
    return fields;
  }

  private typeBefore(closer: RegExp): DataType {
    const type = this.type();
    this.take(closer);
    return type;
  }

  private number(opener: RegExp | undefined, closer: RegExp): number {
    if (opener) this.take(opener);
    const value = Number(this.take(/^-?\d+$/));
    this.take(closer);
    return value;
  }

  private take(expected: RegExp): string {
    const token = this.tokens[this.position++];
    if (token === undefined || !expected.test(token)) throw this.malformed();
    return token;
  }

  private malformed(): MetastoreError {
    return new MetastoreError(SqlState.badArgument, 'malformed type name', {
      detail: this.text,
      hint: 'Write types as in int64, decimal(10,2), list<int32> or struct<a: varchar>.',
    });
  }
}
