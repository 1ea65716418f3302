import { readdir, symlink } from 'node:fs/promises';
import { expect, test } from '@jest/globals';
import { claimRoot, readMarker } from '../../src/storage/marker.js';
import { openStorage } from '../../src/storage/open.js';
import { createDirectory, describeEachDriver, openLake } from './drivers.js';

const markerOf = (catalog_id) => ({ catalog_id, storage_id: 1, generation: 1, snapshot_id: 0 });

async function claim(place, prefix, catalog) {
  const storage = await openStorage(place.uri + prefix, place.options);
  await claimRoot(storage, place.options, markerOf(catalog), (found) => found.catalog_id === 'stale');
  return storage;
}

describeEachDriver((createPlace) => {
  test('refuses the same, an outer and an inner root, but not a neighbour', async () => {
    const place = await createPlace();
    expect(await readMarker(await claim(place, 'lake/', 'a'))).toEqual(markerOf('a'));
    for (const prefix of ['lake/', '', 'lake/inner/']) {
      await expect(claim(place, prefix, 'b')).rejects.toMatchObject({ code: '42710' });
    }
    await claim(place, 'lake2/', 'b');
    expect(await place.keys()).toEqual(['lake/.pg-metastore.json', 'lake2/.pg-metastore.json']);
  });

  test.each([
    ['the same root', ['lake/', 'lake/'], false],
    ['nested roots', ['', 'lake/'], false],
    ['a stale root', ['lake/', 'lake/'], true],
  ])('at most one of two racing claims gets %s', async (_, prefixes, isStale) => {
    for (let round = 0; round < 5; round++) {
      const place = await createPlace();
      if (isStale) await claim(place, 'lake/', 'stale');
      const results = await Promise.allSettled(prefixes.map((prefix, n) => claim(place, prefix, `c${n}`)));
      const refusals = results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason.code);
      expect(new Set(refusals)).toEqual(new Set(['42710']));
      if (prefixes[0] === prefixes[1]) expect(refusals).toHaveLength(1);
      expect(await place.keys()).toHaveLength(2 - refusals.length);
    }
  });

  test.each(['', 'null', '{"catalog_id":"a"}'])('the marker %j is damaged', async (content) => {
    const { place, storage } = await openLake(createPlace);
    await place.put('lake/.pg-metastore.json', content);
    await expect(readMarker(storage)).rejects.toMatchObject({ code: '58030' });
  });
});

test('a symlink does not hide a nested root, and a refusal makes no directory', async () => {
  const place = await createDirectory();
  await (await claim(place, 'lake/', 'a')).makeDirectory('inner/');
  await symlink('lake/inner', `${place.path}/alias`);
  await expect(claim(place, 'alias/new/', 'b')).rejects.toMatchObject({ code: '42710' });
  expect(await readdir(`${place.path}/lake/inner`)).toEqual([]);
});
