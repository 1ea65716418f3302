import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Metastore } from '../../src/index.js';
import { createLake } from '../support/lake.js';

let lake, metastore;

beforeAll(async () => {
  lake = await createLake();
  metastore = await Metastore.connect(lake.url);
});
afterAll(async () => {
  await metastore.close();
  await lake.close();
});

const finish = async (submitted) => (await submitted).wait();
const locations = () => lake.column('select metadata_location from metastore.iceberg_tables');

test('a table is published, has its manifests merged, and is unpublished', async () => {
  const table = await lake.table();
  const published = await finish(metastore.publishIceberg(table));
  expect(await locations()).toEqual([published.metadata_location]);
  for (const id of [1, 2]) await lake.load(table, id);

  await expect(metastore.rewriteManifests(table, { dryrun: true })).rejects.toMatchObject({ code: '22023' });
  expect(await finish(metastore.rewriteManifests(table, { dryRun: true }))).toMatchObject({
    rewritten_manifests_count: 2,
    snapshot_id: null,
  });
  expect(await finish(metastore.rewriteManifests(table))).toMatchObject({
    rewritten_manifests_count: 2,
    added_manifests_count: 1,
  });

  await metastore.unpublishIceberg(table);
  expect(await locations()).toEqual([]);
});
