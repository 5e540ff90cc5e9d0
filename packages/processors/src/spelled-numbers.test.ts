// Text that spells a number exactly is that number, in every step that matches records.
import { MemoryState } from '@millrace/sdk';
import { digest, shortKey } from '@millrace/sdk/kit/values/value-key';
import { expect, test } from 'vitest';
import { collect } from './collect/collect.ts';
import { deduplicate } from './deduplicate/deduplicate.ts';
import { lookupRecord } from './lookup/lookup-record.ts';
import { route } from './route/route.ts';
import { script } from './script/script.ts';
import { runProcessor } from './testing/index.ts';
import { unite } from './units/unite.ts';

const input = ['{"k":"1","a":1}', '{"k":1,"b":2}', '{"k":1.0}', '{"k":"01"}', '{"k":"1.0"}'];

test('Route', async () => {
  const routes = { some: '/qty != 0' };
  const { output } = await runProcessor(route, { config: { routes }, input: [{ qty: '2' }, { qty: '0' }] });
  expect(output).toEqual({ some: [{ qty: '2' }], unmatched: [{ qty: '0' }] });
});

test('Unite', async () => {
  const { text } = await runProcessor(unite, { config: { key: ['k'] }, input });
  expect(text.success).toEqual(['{"k":1.0,"a":1,"b":2}', '{"k":"01"}', '{"k":"1.0"}']);
});

test.each([[['k']], [['k', 'absent']]])('Collect by %j', async (key) => {
  const { output } = await runProcessor(collect, { config: { key, gather: false }, input });
  expect(output.success).toMatchObject([
    { k: '1', count: 3 },
    { k: '01', count: 1 },
    { k: '1.0', count: 1 },
  ]);
});

test('a lookup in a table of the flow', async () => {
  const services = { table: { type: 'SimpleKeyValueLookupService', config: { entries: { 1: 'one' } } } };
  const config = { service: 'table', keys: { key: '/k' }, resultPath: '/name' };
  const { output } = await runProcessor(lookupRecord, { config, services, input });
  expect(output.success.map(({ name }) => name)).toEqual(['one', 'one', 'one', undefined, undefined]);
});

test('Deduplicate still knows the keys that were stored as text', async () => {
  const state = new MemoryState();
  const long = 'x'.repeat(70);
  const keys = ['"1","a"', `"2","${long}"`].map((key) => `k:${digest('k,n').slice(0, 6)}${shortKey(key)}`);
  state.set('book', { firstPage: 0, firstRecentPage: 0, nextPage: 1, unfinishedRun: null, abandonedRuns: [] });
  state.set('page:0', { run: 1, time: 0, keys });
  const config = { key: ['k', 'n'], scope: 'flow' };
  const known = [
    { k: '1', n: 'a' },
    { k: '2', n: long },
  ];
  const second = await runProcessor(deduplicate, { config, state, run: 2, input: [...known, { k: '3', n: 'a' }] });
  expect(second.output).toEqual({ duplicate: known, unique: [{ k: '3', n: 'a' }] });
  const third = await runProcessor(deduplicate, { config, state, run: 3, input: [...known, { k: 3, n: 'a' }] });
  expect(third.output.unique).toBeUndefined();
});

test('a collection that was opened under a key as text stays one', async () => {
  const state = new MemoryState();
  const config = { key: ['k'], gather: false };
  const opening = { key: `${digest('k').slice(0, 6)}"1"`, id: 'd.0', since: 0, keyFields: '{"k":"1"}' };
  state.set('book', { run: 1, nextNumber: 1, journalLength: 1 });
  state.set('journal:0', JSON.stringify({ totals: [], opened: [[0, opening]], changed: [0, 1, 0, 0, 1, 'b.0'] }));
  const { output } = await runProcessor(collect, { config, state, input: [{ k: '1' }] });
  expect(output.success).toEqual([{ k: '1', count: 2 }]);
});

test('Collect does not take the higher of 4,50 and 10,00 by the alphabet', async () => {
  const run = await runProcessor(collect, {
    config: { max: ['price'] },
    input: [{ price: '4,50' }, { price: '10,00' }],
  });
  expect(run.errors).toMatchObject([{ code: 'not_a_number' }, { code: 'not_a_number' }]);
});

test('a script calculates with typed values, and leaves them as they are', async () => {
  const typed = {
    price: { $numberDecimal: '4.50' },
    n: { $numberLong: '3' },
    at: { $date: '2025-01-31T00:00:00.000Z' },
  };
  const code = `const { price, n, at } = record;
    record.seen = [price * n, price + 1, price > 4, Math.abs(price), \`\${price}\`, new Date(at).getUTCDate(), String({})];
    return record;`;
  const { output } = await runProcessor(script, { config: { code }, input: [typed] });
  expect(output).toEqual({ success: [{ ...typed, seen: [13.5, 5.5, true, 4.5, '4.50', 31, '[object Object]'] }] });
});

test.each(['record.at = new Date(record.text)', 'attributes.n = record.text * 2'])('%s makes no null', async (line) => {
  const run = await runProcessor(script, { config: { code: `${line}; return record;` }, input: [{ text: 'soon' }] });
  expect(run.errors).toMatchObject([{ message: expect.stringContaining('is NaN') }]);
});
