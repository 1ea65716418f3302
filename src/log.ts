import { type LevelWithSilent, type Logger, pino } from 'pino';

/** JSON lines on standard error. Log an error's message, never the error: a driver's may hold its credentials. */
export function createLogger(level: LevelWithSilent): Logger {
  return pino(
    { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    process.stderr,
  );
}
