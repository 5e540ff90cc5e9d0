import { expect, test } from 'vitest';
import { publicOrigin } from './reached-at.ts';

const [HOST, PORT, PROTO] = ['host', 'port', 'proto'].map((name) => `x-forwarded-${name}`);

test.each([
  [{}, {}, 'http://inner:8484'],
  [{}, { encrypted: true }, 'https://inner:8484'],
  [{ [HOST]: 'a.test, middle', [PROTO]: 'https, http', [PORT]: '443' }, {}, 'https://a.test'],
  [{ host: '[::1]', [PORT]: '8080' }, {}, 'http://[::1]:8080'],
  [{ host: 'a.test', [PORT]: '99999', [PROTO]: 'javascript' }, {}, 'http://a.test'],
])('a request with %j on the socket %j was made to %s', (headers, socket, origin) => {
  expect(publicOrigin({ headers: { host: 'inner:8484', ...headers }, socket })).toBe(origin);
});
