import { cliFor } from './run-cli.js';

/** Runs `exec` with a script on standard input. */
export function exec(lake, script, ...args) {
  const { child, finished } = cliFor(lake.url).start('exec', ...args);
  child.stdin.on('error', () => undefined).end(script);
  return finished;
}

export async function succeed(lake, script, ...args) {
  const { status, stdout, stderr } = await exec(lake, script, ...args);
  if (status !== 0) throw new Error(`exec exited with ${status}:\n${stderr}`);
  return stdout;
}

export async function resultsOf(lake, script) {
  return (await succeed(lake, script, '--json'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** Each printed table as its header and rows. */
export function tablesIn(stdout) {
  return [...stdout.matchAll(/^(.+)\n-[- ]*\n([^]*?)^\(\d+ rows?\)$/gm)].map(([, header, rows]) =>
    `${header}\n${rows}`
      .trim()
      .split('\n')
      .map((line) => line.trim().split(/ {2,}/)),
  );
}
