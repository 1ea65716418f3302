import { type LevelWithSilent, type Logger, pino } from 'pino';
import { messageOf } from './errors.js';

/** JSON lines on standard error. Log an error's message, never the error: a driver's may hold its credentials. */
export function createLogger(level: LevelWithSilent): Logger {
  return pino(
    { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    process.stderr,
  );
}

/** graphile-worker prints a few errors straight to the console, which would break a stream of JSON lines. */
export function captureConsole(logger: Logger): void {
  const write = (first?: unknown): void => logger.warn({ text: messageOf(first) }, 'a library printed');
  Object.assign(console, { trace: write, warn: write, error: write });
}
