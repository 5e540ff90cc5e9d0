import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, parseLines } from '../../../../test-support/cli.ts';
import { bytesUnder } from '../../../../test-support/stored-bytes.ts';
import { TestServer } from '../../../../test-support/test-server.ts';

const STEPS = {
  Collect: [{ config: { key: ['who'] } }, 'success'],
  Unite: [{ config: { key: ['who'] } }, 'success'],
  Deduplicate: [{ config: { key: ['who'] }, discard: ['duplicate'] }, 'unique'],
};

/** As it is, or in base64 at any of its three alignments. */
function holds(bytes, mark) {
  const encoded = [0, 1, 2].map((skipped) => Buffer.from(mark.slice(skipped, skipped + 9)).toString('base64'));
  return [mark, ...encoded].some((spelling) => bytes.includes(spelling));
}

async function finished(type, more = {}, config = {}) {
  const mark = randomBytes(6).toString('hex');
  const records = Array.from({ length: 3000 }, (_, n) => ({ who: `${mark}-${n % 500}`, note: `${mark} ${n}` }));
  const [step, relationship] = STEPS[type];
  const processors = {
    read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
    step: { type, ...step, config: { ...step.config, ...config } },
    write: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } },
  };
  const connections = [
    { from: 'read', to: 'step' },
    { from: 'step', to: 'write', relationships: [relationship] },
  ];
  const server = await TestServer.start({
    'a.json': { millrace: 1, processors, connections, ...more },
    'in.jsonl': jsonLines(records),
  });
  const run = async () => {
    const started = await server.call('POST flows/a/start', {});
    expect(started.status, started.text).toBe(200);
    await expect.poll(() => server.get('flows/a/status')).toMatchObject({ state: 'finished' });
    return parseLines(server.read('out.jsonl')).length;
  };
  expect(await run()).toBe(500);
  const erase = async () => expect((await server.call('DELETE flows/a/history')).status).toBe(200);
  return { server, mark, run, erase, isOnDisk: () => holds(bytesUnder(server.data), mark) };
}

test.each(Object.keys(STEPS))('erasing leaves nothing of the records that went through %s', async (type) => {
  const { server, mark, run, erase, isOnDisk } = await finished(type);
  expect(holds(readFileSync(path.join(server.data, 'state.mdb')), mark)).toBe(true);
  await erase();
  expect(isOnDisk()).toBe(false);
  expect(await run()).toBe(1000);
});

test.each(Object.keys(STEPS))('nor does a flow with %s that keeps content only while it is queued', async (type) => {
  const { isOnDisk } = await finished(type, { keepContent: 'whileQueued' });
  await expect.poll(isOnDisk, { timeout: 4000 }).toBe(false);
});

test('what is remembered from run to run outlasts erasing', async () => {
  const { run, erase } = await finished('Deduplicate', {}, { scope: 'flow' });
  await erase();
  expect(await run()).toBe(500);
});
