import { existsSync } from 'node:fs';
import { link, readdir, rm, symlink } from 'node:fs/promises';
import { beforeEach, expect, test } from '@jest/globals';
import { openStorage } from '../../src/storage/open.js';
import { collect, createDirectory, keysOf, openLake } from './drivers.js';

let place, storage, root;
beforeEach(async () => {
  ({ place, storage } = await openLake(createDirectory));
  root = `${place.path}/lake`;
});

test('no call follows a symlink below the root', async () => {
  await place.put('outside/f', 'secret');
  await place.put('lake/good', 'x');
  await symlink('../outside', `${root}/dir`);
  await symlink('../outside/f', `${root}/file`);
  for (const key of ['dir/f', 'file']) {
    for (const call of ['stat', 'read', 'download', 'readablePath']) {
      const argument = call === 'read' ? 99 : `${place.path}/copy`;
      await expect(storage[call](key, argument)).rejects.toMatchObject({ code: '42501' });
    }
    expect(await storage.moveMany([{ from: key, to: 'in' }])).toHaveLength(1);
  }
  await expect(storage.write('dir/new/f', Buffer.from('x'))).rejects.toMatchObject({ code: '42501' });
  await expect(collect(storage.list('dir/'))).rejects.toMatchObject({ code: '42501' });
  expect(await storage.moveMany([{ from: 'good', to: 'dir/g' }])).toHaveLength(1);
  expect(keysOf(await collect(storage.list('')))).toEqual(['good']);
  expect(keysOf(await storage.deleteMany(['dir/f', 'file', 'good']))).toEqual(['dir/f']);
  expect(await readdir(`${place.path}/outside`)).toEqual(['f']);
});

test('the root may be a symlink', async () => {
  await symlink('lake', `${place.path}/alias`);
  await (await openStorage(`${place.uri}alias/`)).write('a/f', Buffer.from('x'));
  expect(String(await place.get('lake/a/f'))).toBe('x');
});

test('a missing root is neither made again nor taken for an empty one', async () => {
  await rm(root, { recursive: true });
  await place.put('staged', 'x');
  const calls = [
    () => storage.write('a/f', Buffer.from('x')),
    () => storage.makeDirectory('a/'),
    () => storage.uploadMany([{ localPath: `${place.path}/staged`, key: 'a/f' }]),
    () => storage.deleteMany(['a/f']),
    () => collect(storage.list('')),
  ];
  for (const call of calls) {
    await expect(call()).rejects.toMatchObject({ code: '58030', hint: expect.stringMatching(/mounted/) });
  }
  expect(existsSync(root)).toBe(false);
});

test('a directory is not deleted as a file', async () => {
  await place.put('lake/d/f', 'x');
  expect(keysOf(await storage.deleteMany(['d']))).toEqual(['d']);
  expect(await place.keys()).toEqual(['lake/d/f']);
});

test('an interrupted move is finished', async () => {
  await place.put('lake/a', 'x');
  await link(`${root}/a`, `${root}/b`);
  expect(await storage.moveMany([{ from: 'a', to: 'b' }])).toEqual([]);
  expect(await place.keys()).toEqual(['lake/b']);
});

test('pruning removes only empty directories below the floor', async () => {
  for (const prefix of ['t/a/b/', 't/a/c/d/', 'u/empty/', 'v/a/']) await storage.makeDirectory(prefix);
  await place.put('lake/t/full/f', 'x');
  await storage.pruneDirectories(['t/a/b/1', 't/a/c/d/2', 't/full/3', 'u/empty/4'], 't/');
  await storage.pruneDirectories(['v/a/1'], 'v/');
  const left = await readdir(root, { recursive: true });
  expect(left.sort()).toEqual(['t', 't/full', 't/full/f', 'u', 'u/empty', 'v']);
});

test('lists and deletes many files, one to a directory', async () => {
  const keys = Array.from({ length: 600 }, (_, n) => `t/p=${n}/f`).sort();
  await Promise.all(keys.map((key) => place.put(`lake/${key}`, 'x')));
  expect(keysOf(await collect(storage.list('t/')))).toEqual(keys);
  expect(await storage.deleteMany(keys)).toEqual([]);
  expect(await place.keys()).toEqual([]);
});
