import { afterEach, expect, test } from '@jest/globals';
import { sqlError, until } from '../support/lake.js';
import { packet, startPort } from './fixture.js';

const VERSION_3 = 3 << 16;
const startup = packet(VERSION_3, 'user', 'metastore', '');
const message = (type, ...fields) => Buffer.concat([Buffer.from(type), packet(...fields)]);

let port;
afterEach(() => port.close());

test.each([{ password: 'guess' }, { user: 'postgres' }])('a login with %j is refused', async (options) => {
  port = await startPort();
  await expect(port.login(options)).rejects.toMatchObject(sqlError('28P01'));
});

test.each([
  ['a query before the login', [startup, message('Q', 'BEGIN')], '08P01'],
  ['a password in the clear', [startup, message('p', 'the-secret')], '08P01'],
  ['a malformed SCRAM message', [startup, message('p', 'SCRAM-SHA-256', 3, 'abc')], '08P01'],
  ['protocol 2', [packet(2 << 16, '')], '08P01'],
  ['a start-up packet without its end', [packet(VERSION_3, 'user')], '08P01'],
  ['a second request for TLS', [packet(80877103), packet(80877103)], '08P01'],
  ['a negative length', [Buffer.alloc(4, 0xff)], '08P01'],
  ['HTTP', [Buffer.from('GET / HTTP/1.1\r\n\r\n')], '54000'],
])('%s ends the connection', async (_, bytes, code) => {
  port = await startPort();
  expect(await (await port.raw(...bytes)).answer).toContain(`\0C${code}\0`);
});

test('GSS and TLS are declined, and a newer client is told the version', async () => {
  port = await startPort();
  const newer = packet(VERSION_3 + 2, 'user', 'metastore', '_pq_.new', 'on', '');
  const { received } = await port.raw(packet(80877104), packet(80877103), newer);
  await until(() => received().includes('SCRAM-SHA-256'));
  expect(received()).toContain(`NN${message('v', VERSION_3, 1, '_pq_.new').toString('latin1')}R`);
});

test('a connection that does not log in is closed', async () => {
  port = await startPort({ limits: { handshakeMs: 50 } });
  expect(await (await port.raw()).answer).toBe('');
});

test('silent connections make room for a login', async () => {
  port = await startPort({ limits: { handshakes: 1, handshakeMs: 600_000 } });
  const silent = await port.raw();
  expect((await port.login()).status()).toBe('I');
  expect(await silent.answer).toBe('');
});

test('a full port refuses a login until a client leaves', async () => {
  port = await startPort({ limits: { connections: 1 } });
  const { client } = await port.login();
  await expect(port.login()).rejects.toMatchObject(sqlError('53300'));
  await client.end();
  expect((await port.login()).status()).toBe('I');
});

test('a message past the limit ends the connection', async () => {
  port = await startPort({ limits: { messageBytes: 100 } });
  const { run } = await port.login();
  await expect(run(' '.repeat(200))).rejects.toMatchObject(sqlError('54000', { severity: 'FATAL' }));
});
