import { expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../../test-support/mock-server.ts';
import { keep, numbers, Rig } from '../../../../../test-support/rig.ts';
import { entriesOf } from '../../../../../test-support/stored-bytes.ts';

const withSecret = (secret) => ({ parameters: { word: { secret: true, default: secret } } });
const converting = (text) => ({ type: 'UpdateRecord', config: { set: { x: text }, types: { x: 'integer' } } });

test.each([
  ['a conversion', converting('#{word}'), 'plover7'],
  ['a conversion that quotes only its start', converting('#{word}'), `plover${'7x'.repeat(60)}`],
  ['an expression', converting("${literal('#{word}'):multiply(2)}"), 'plover7'],
  [
    'a script',
    { type: 'Script', config: { code: "throw new Error('no ' + '#{word}'); return record;" }, discard: ['dropped'] },
    'plover7',
  ],
])('a secret in the error of %s is not stored', async (_, step, secret) => {
  const rig = new Rig();
  await rig.run({ read: numbers(1), step, keep: keep() }, ['read>step', 'step>keep'], withSecret(secret));
  const { records } = await rig.flow.page('step!', { offset: 0, limit: 1 });
  expect(records[0].attributes['error.message']).toContain('***');
  expect(await entriesOf(rig.flow.storage)).not.toContain('plover');
});

test.each([
  ['a source', {}, []],
  ['a step', { read: numbers(1) }, ['read>fetch']],
])('a secret that a server echoes to %s is not stored, and that is told', async (_, before, connections) => {
  const server = await mockServer(({ headers }) => JSON.stringify({ sent: headers.authorization }).replace('/', '\\/'));
  onTestFinished(server.close);
  const rig = new Rig();
  const fetch = { type: 'HttpFetch', config: { url: server.origin, auth: { type: 'bearer', token: '#{word}' } } };
  const { processors } = await rig.run(
    { ...before, fetch, keep: keep() },
    [...connections, 'fetch>keep'],
    withSecret('plover/seven'),
  );
  expect(JSON.stringify(rig.kept.keep)).toContain('"sent":"Bearer ***"');
  expect(await entriesOf(rig.flow.storage)).not.toContain('plover');
  expect(processors.fetch.notices).toMatchObject([{ code: 'secret_echoed' }]);
});

test('data that happens to equal a short secret stays as it is', async () => {
  const server = await mockServer(() => ({ role: 'admin' }));
  onTestFinished(server.close);
  const rig = new Rig();
  const fetch = { type: 'HttpFetch', config: { url: server.origin, auth: { type: 'bearer', token: '#{word}' } } };
  await rig.run({ fetch, keep: keep() }, ['fetch>keep'], withSecret('admin'));
  expect(rig.kept.keep).toEqual([{ role: 'admin' }]);
});
