import { CommanderError } from 'commander';
import { OutputClosed, printMessage } from './output.js';
import { createProgram } from './program.js';
import { errorField, messageOf } from '../errors.js';

const EXIT_FAILED = 1;
const EXIT_WRONG_USAGE = 2;

function report(error: unknown): number {
  // A reader such as `head` has all that it wants.
  if (error instanceof OutputClosed) return 0;
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_WRONG_USAGE;

  const code = errorField(error, 'code');
  const message = messageOf(error);
  const detail = errorField(error, 'detail');
  const hint = errorField(error, 'hint');
  printMessage({ severity: 'ERROR', message: code ? `${message} [${code}]` : message, detail, hint });
  return EXIT_FAILED;
}

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
