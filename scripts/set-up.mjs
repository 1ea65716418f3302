// Brings a fresh clone to life, so it may import nothing but Node's own modules.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const bin = join(root, readJson('package.json').bin['pg-metastore']);

function readJson(path) {
  return JSON.parse(readFileSync(join(root, path), 'utf8'));
}

function runOrExit(program, args) {
  // Standard output belongs to the command that the user asked for.
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

export function installIfStale() {
  const isInstalled = ([path, { version, optional }]) => {
    const manifest = join(path, 'package.json');
    return !path || optional || (existsSync(join(root, manifest)) && readJson(manifest).version === version);
  };
  if (Object.entries(readJson('package-lock.json').packages).every(isInstalled)) return;
  console.error('Installing npm packages...');
  // An outer `npm install --global` or `npm pack --dry-run` passes its flags down to us.
  const here = [`--prefix=${root}`, '--global=false', '--dry-run=false'];
  const quietly = ['--no-save', '--no-audit', '--no-fund', '--loglevel=error'];
  runOrExit('npm', ['install', '--include=dev', '--ignore-scripts', ...here, ...quietly]);
}

function filesIn(directory) {
  const path = join(root, directory);
  const names = existsSync(path) ? readdirSync(path, { recursive: true }) : [];
  return names.filter((name) => statSync(join(path, name)).isFile());
}

function modifiedMs(...path) {
  return statSync(join(root, ...path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function sources() {
  return filesIn('src').filter((name) => /(?<!\.d)\.c?ts$/.test(name));
}

function outputsOf(source) {
  return [source.replace(/ts$/, 'js'), source.replace(/\.(c?ts)$/, '.d.$1')];
}

function leftovers() {
  const expected = new Set(sources().flatMap(outputsOf));
  return filesIn('dist').filter((name) => !expected.has(name));
}

export function build(compilerFlags = []) {
  for (const name of leftovers()) rmSync(join(root, 'dist', name));
  runOrExit(process.execPath, ['node_modules/typescript/bin/tsc', ...compilerFlags]);
  chmodSync(bin, 0o755);
}

export function buildIfStale() {
  const isStale = (source) =>
    modifiedMs('dist', outputsOf(source)[0]) <
    Math.max(modifiedMs('src', source), modifiedMs('tsconfig.json'));
  if (!sources().some(isStale) && leftovers().length === 0) return;
  console.error('Building...');
  build(['--noCheck']);
}
