import { InvalidArgumentError } from 'commander';

/** A parser for commander that takes decimal digits only, so that "1e3" or "4,5" names no id. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  return (text) => {
    const value = Number(text);
    if (/^\d+$/.test(text) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Expected a whole number ${range}.`);
  };
}

/** For options that choose what to remove: an unset shell variable or a repeat must not change the choice. */
export function oneValue(text: string, previous: string | undefined): string {
  if (text.trim() === '') throw new InvalidArgumentError('It must not be empty.');
  if (previous !== undefined) throw new InvalidArgumentError('Give this option once.');
  return text;
}

/** `wholeNumber`, for options that choose what to remove. */
export function oneWholeNumber(min: number): (text: string, previous: number | undefined) => number {
  return (text, previous) => wholeNumber(min)(oneValue(text, previous?.toString()));
}

export function examples(...commands: string[]): string {
  return ['', 'Examples:', ...commands.map((command) => `  pg-metastore ${command}`)].join('\n');
}
