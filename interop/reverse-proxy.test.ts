// The editor in Chromium, behind nginx with the set-up that the manual gives.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { chromium, expect as expectPage } from '@playwright/test';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { freePort, isListening } from '../apps/engine/src/local-mongo/ports.ts';
import { findChromium, installChromium } from '../scripts/install-chromium.ts';
import { findServer } from '../scripts/outside-programs.ts';
import { makeCertificates } from '../test-support/certificates.ts';
import { Terminal } from '../test-support/cli.ts';
import { eventually } from '../test-support/eventually.ts';

const NAME = 'flows.example.org';
const MANUAL = readFileSync(new URL('../docs/production.md', import.meta.url), 'utf8');
const [, SERVER_BLOCK] = /```nginx\n(.*?)```/s.exec(MANUAL);
const OWN_HOST = 'proxy_set_header Host $http_host;';
const see = expectPage.configure({ timeout: 30_000 });

let nginx: string;
beforeAll(() => {
  nginx = findServer('nginx');
  installChromium();
});

async function behindProxy(hostHeaders = OWN_HOST) {
  const terminal = new Terminal();
  makeCertificates(terminal.folder);
  terminal.write('flows/in.jsonl', '{"n":1}\n');
  const read = { type: 'ReadFile', config: { path: 'in.jsonl' } };
  terminal.chain({ read, write: { type: 'WriteFile', config: { path: 'out.jsonl' } } }, {}, 'flows/copy.json');
  const [port, enginePort] = [await freePort(), await freePort()];
  const serve = async () => {
    const engine = terminal.start(`serve flows --data data --port ${enginePort}`, { MILLRACE_ALLOWED_HOSTS: NAME });
    await eventually(() => `${engine.output.stdout}${engine.output.stderr}`.includes('#token='));
    return engine;
  };
  const engine = await serve();

  const block = SERVER_BLOCK.replace('listen 443', `listen 127.0.0.1:${port}`)
    .replace(':8484', `:${enginePort}`)
    .replaceAll('/etc/ssl/flows', terminal.path('server'))
    .replace(OWN_HOST, hostHeaders);
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((it) => `${it}_temp_path ${it};`).join('');
  const http = `http { access_log off; ${scratch}\n${block} }`;
  terminal.write('nginx.conf', `daemon off; master_process off; pid nginx.pid; events {}\n${http}`);
  const proxy = spawn(nginx, ['-p', terminal.folder, '-c', 'nginx.conf', '-e', 'nginx.log'], { stdio: 'inherit' });
  terminal.children.push({ child: proxy, ended: once(proxy, 'close') });
  await eventually(() => isListening(port));

  const token = terminal.read('data/token').trim();
  /** A program's request through the proxy. */
  async function ask(method, path, headers = {}, body = undefined) {
    const given = { host: `${NAME}:${port}`, authorization: `Bearer ${token}`, ...headers };
    const ca = terminal.read('ca.crt');
    const sent = request({ host: '127.0.0.1', port, servername: '', method, path, ca, headers: given }).end(body);
    const [response] = await once(sent, 'response');
    return { status: response.statusCode, text: await text(response) };
  }
  return { terminal, engine, serve, ask, token, origin: `https://${NAME}:${port}` };
}

async function browserPage() {
  const args = ['--disable-gpu', '--no-proxy-server', `--host-resolver-rules=MAP ${NAME} 127.0.0.1, MAP * ~NOTFOUND`];
  const browser = await chromium.launch({ executablePath: findChromium(), args });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ ignoreHTTPSErrors: true, viewport: { width: 1440, height: 900 } });
  const live = { messages: [], sockets: 0 };
  page.on('websocket', (socket) => {
    live.sockets++;
    socket.on('framereceived', ({ payload }) => live.messages.push(`${socket.url()} ${payload}`));
  });
  return { page, live };
}

test.each([
  ["the manual's headers", OWN_HOST],
  ['X-Forwarded-Host', 'proxy_set_header X-Forwarded-Host $http_host;'],
  ['X-Forwarded-Port', 'proxy_set_header Host $host; proxy_set_header X-Forwarded-Port $server_port;'],
])('with %s, a person signs in, runs a flow, and sees it live, also after a restart', async (_, headers) => {
  const { terminal, engine, serve, token, origin } = await behindProxy(headers);
  const { page, live } = await browserPage();
  await page.goto(`${origin}/flows/copy#token=${token}`);
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Start', exact: true }).click();
  await eventually(() => live.messages.some((it) => it.startsWith('wss:') && it.includes('"finished"')));
  expect(terminal.read('flows/out.jsonl')).toBe('{"n":1}\n');
  expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true, domain: NAME }]);

  // Meanwhile the proxy answers with error pages of its own.
  const badGateway = page.waitForResponse((response) => response.status() === 502);
  engine.child.kill();
  await Promise.all([engine.ended, badGateway]);
  live.messages.length = 0;
  await serve();
  await eventually(() => live.messages.length > 0);
  await page.reload();
  await see(page.getByRole('button', { name: 'Start', exact: true })).toBeEnabled();
});

test('a program uses the API, and other origins and names stay refused', async () => {
  const { ask, origin } = await behindProxy();
  expect(await ask('GET', '/api/flows')).toMatchObject({ status: 200, text: expect.stringContaining('"copy"') });
  const large = JSON.stringify({}).padEnd(2 ** 21);
  const json = { 'content-type': 'application/json' };
  expect((await ask('POST', '/api/flows/copy/start', { ...json, origin }, large)).status).toBe(200);
  for (const [headers, code] of [
    [{ authorization: '' }, 'not_signed_in'],
    [{ origin: `https://${NAME}:1` }, 'foreign_origin'],
    [{ origin: 'https://other.test' }, 'foreign_origin'],
    [{ 'x-forwarded-host': 'other.test' }, 'unknown_host'],
  ]) {
    expect(JSON.parse((await ask('POST', '/api/flows/copy/stop', { ...json, ...headers }, '{}')).text)).toMatchObject({
      code,
    });
  }
});

test('a proxy that hides the host is told what to pass on', async () => {
  const { token, origin } = await behindProxy('');
  const { page } = await browserPage();
  await page.goto(`${origin}/#token=${token}`);
  await see(page.getByText(/X-Forwarded-Host/)).toBeVisible();
});
