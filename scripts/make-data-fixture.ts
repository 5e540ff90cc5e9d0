// tsx scripts/make-data-fixture.ts [MILLRACE_JS]
// Has a build, by default this one, leave a data folder in mid-work, and keeps that as the fixture of its format.
import assert from 'node:assert/strict';
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { LmdbStore } from '../apps/engine/src/storage/lmdb-store.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
const millrace = path.resolve(process.argv[2] ?? path.join(root, 'dist/millrace.js'));
const folder = mkdtempSync(path.join(tmpdir(), 'millrace-fixture-'));
const [flows, data] = [path.join(folder, 'flows'), path.join(folder, 'data')];

/** It names no file, since a run that is under way knows its files by their whole paths. */
const teas = {
  millrace: 1,
  name: 'Teas',
  parameters: { pass: { secret: true } },
  processors: {
    make: {
      type: 'GenerateRecords',
      config: {
        records: [
          { tea: 'Sencha', grams: '100', from: { land: 'JP' } },
          { tea: 'Assam', grams: '250', from: { land: 'IN' } },
          { tea: 'Sencha', grams: '50', from: { land: 'JP' } },
          { tea: 'Assam', grams: 'plenty', from: { land: 'IN' } },
        ],
      },
    },
    weigh: { type: 'UpdateRecord', config: { set: { 'from.checked': true }, types: { grams: 'integer' } } },
    once: { type: 'Deduplicate', config: { key: ['tea'], scope: 'flow' }, discard: ['duplicate'] },
    sum: { type: 'Collect', config: { gather: false, sum: ['grams'] } },
    print: { type: 'WriteFile', config: { path: '-' } },
  },
  connections: [
    { from: 'make', to: 'weigh' },
    { from: 'weigh', to: 'once' },
    { from: 'weigh', to: 'sum' },
    { from: 'once', to: 'print', relationships: ['unique'] },
    { from: 'sum', to: 'print' },
  ],
};

const siteAt = (origin: string): object => ({
  millrace: 1,
  processors: {
    crawl: { type: 'Crawl', config: { seeds: [origin], delay: '0s' }, discard: ['new', 'updated', 'removed'] },
  },
});

function save(name: string, flow: object): void {
  writeFileSync(path.join(flows, name), `${JSON.stringify(flow, null, 2)}\n`);
}

/** A run remembers where it was started. */
function start(...args: string[]): ChildProcessWithoutNullStreams {
  return spawn(process.execPath, [millrace, ...args, '--data', data], { cwd: path.parse(folder).root });
}

async function crawl(): Promise<void> {
  const site = createServer(({ url }, response) => {
    response.writeHead(url === '/robots.txt' ? 404 : 200, { 'content-type': 'text/html' });
    response.end(`<h1>${url}</h1><a href="/green">Green teas</a>`);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  save('site.json', siteAt(`http://127.0.0.1:${(site.address() as AddressInfo).port}/`));
  const child = start('run', path.join(flows, 'site.json'));
  const [messages, [status]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  site.close();
  assert.equal(status, 0, messages);
}

async function interruptTeas(): Promise<void> {
  save('teas.json', { ...teas, name: 'Tea' });
  const child = start('serve', flows, '--port', '0');
  process.on('exit', () => child.kill());
  const link = new URL(/http\S+/.exec(String((await once(child.stdout, 'data'))[0]))?.[0] ?? '');
  const headers = { authorization: `Bearer ${link.hash.replace('#token=', '')}`, 'content-type': 'application/json' };
  const call = async (method: string, route: string, body?: object): Promise<Record<string, unknown>> => {
    const response = await fetch(`${link.origin}/api/flows/teas${route}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const answer = await response.text();
    assert(response.ok, answer);
    return JSON.parse(answer || '{}');
  };
  await call('PUT', '', { flow: teas, baseVersion: (await call('GET', '')).version });
  await call('PUT', '/secrets/pass', { value: 'first flush' });
  await call('POST', '/start', { processors: ['make', 'weigh', 'once', 'sum'] });
  await sleep(2000);
  const { queued, held } = await call('GET', '/status');
  assert.deepEqual({ queued, held }, { queued: 2, held: 1 });
  child.kill('SIGTERM');
  await once(child, 'exit');
}

mkdirSync(flows);
await crawl();
await interruptTeas();
const fixture = path.join(
  root,
  'test-support/fixtures',
  `format-${readFileSync(path.join(data, 'format'), 'utf8').trim()}`,
);
assert(!existsSync(fixture), `${fixture} is there already. A released format's fixture never changes.`);
cpSync(folder, fixture, { recursive: true, filter: (file) => !/(\.gitignore|-lock|-gate|token|\.mdb)$/.test(file) });
// The copy has no free pages, which still name the processes that held leases.
const store = new LmdbStore(path.join(data, 'state.mdb'));
await store.copyTo(path.join(fixture, 'data/state.mdb'));
await store.close();
rmSync(folder, { recursive: true });
