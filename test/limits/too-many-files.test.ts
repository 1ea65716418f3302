import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { expect, test } from '@jest/globals';
import { sqlError } from '../support/lake.js';
import { describeS3, s3Endpoint } from '../support/servers.js';
import { createCappedLake } from './capped-lake.js';

const PREFIX = 'inbox/many/';
const FILE_COUNT = 1_000_001;
const PAGE_SIZE = 1000;

function listingFrom(start) {
  const end = Math.min(start + PAGE_SIZE, FILE_COUNT);
  const files = Array.from(
    { length: end - start },
    (_, index) => `<Contents><Key>${PREFIX}${start + index}</Key></Contents>`,
  );
  const next = end < FILE_COUNT ? `<NextContinuationToken>${end}</NextContinuationToken>` : '';
  return `<ListBucketResult>${files.join('')}${next}</ListBucketResult>`;
}

/** Our MinIO, but for one directory whose listing is made up. */
async function startCrowdedStore() {
  const server = createServer((request, response) => {
    const { method, url: path, headers } = request;
    const query = new URL(path, s3Endpoint).searchParams;
    if (query.get('prefix') === PREFIX)
      return response.end(listingFrom(Number(query.get('continuation-token'))));
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(forward(s3Endpoint, { method, path, headers }, relay).on('error', () => response.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

describeS3('a directory of 1,000,001 files', () => {
  test('is refused as one load', async () => {
    const store = await startCrowdedStore();
    const options = { endpoint: `http://127.0.0.1:${store.address().port}`, force_path_style: true };
    const lake = await createCappedLake({ on: 's3', options });
    try {
      await expect(lake.run('add_files($1, $2)', [lake.target, PREFIX])).rejects.toMatchObject(
        sqlError('54000', { message: 'too many files for one load' }),
      );
      await lake.expectWorkerUnharmed();
    } finally {
      await lake.close();
      store.close().closeAllConnections();
    }
  });
});
