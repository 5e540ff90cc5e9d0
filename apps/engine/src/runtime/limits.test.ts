import { truncateSync } from 'node:fs';
import { readFlow } from '@millrace/flow';
import { importerFor } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { runProcessor } from '@millrace/processors/testing';
import { decodeValue, parseValue } from '@millrace/records';
import { expect, test, vi } from 'vitest';
import { gate, keep, merge, numbers, Rig, upTo } from '../../../../test-support/rig.ts';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';

const run = (type, setting) => runProcessor(builtIn.processors.get(type), setting);
const nested = (levels) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;
const pathOf = (steps) => Array(steps).fill('p').join('.');

test('a chain that is longer than the call stack allows runs', async () => {
  const rig = new Rig();
  const ids = upTo(2500).map((n) => `step${n}`);
  const chain = ['read', ...ids, 'keep'];
  await rig.load(
    { read: numbers(3), ...Object.fromEntries(ids.map((id) => [id, merge({ last: id })])), keep: keep() },
    chain.slice(1).map((to, at) => `${chain[at]}>${to}`),
  );
  await rig.flow.start();
  await vi.waitFor(() => expect(rig.numbers()).toEqual(upTo(3)), 30_000);
});

test('a step that adds too much to a batch gets its records in smaller parts', async () => {
  const rig = new Rig();
  const large = `"${'x'.repeat(2 ** 20)}"`;
  const sizes = [];
  rig.gate = (batch) => {
    sizes.push(batch.size);
    for (const index of upTo(batch.size)) batch.setText(index, 'large', large);
    batch.removeAll(['large']);
  };
  await rig.run({ read: numbers(300, 300), gate: gate(), keep: keep() }, ['read>gate', 'gate>keep']);
  expect(rig.numbers()).toEqual(upTo(300));
  expect(sizes.at(-1)).toBeLessThan(300);
});

test('an edit may nest a record up to the limit, and past it fails that record alone', async () => {
  const input = [100, 101].map((levels) => ({ a: JSON.parse(nested(levels)) }));
  const { output, errors } = await run('UpdateRecord', { config: { set: { [pathOf(100)]: '/a' } }, input });
  expect(output.success).toHaveLength(1);
  expect(errors).toMatchObject([{ code: 'too_deep' }]);
});

test.each(['Pick', 'Omit'])('%s refuses a path of very many steps', async (type) => {
  await expect(run(type, { config: { fields: [pathOf(50_000)] }, input: [{}] })).rejects.toThrow(/at most 500 steps/);
});

test('JSON text that is too deep, or has too many parts, is refused before the stack or the memory runs out', () => {
  expect(parseValue(nested(1000))).toBeInstanceOf(Map);
  expect(() => parseValue(nested(20_000))).toThrow(/limit of 1000 levels/);
  expect(() => decodeValue(`[${'[],'.repeat(3_000_000)}1]`)).toThrow(/3,000,000 objects and lists/);
});

test('a query file that is too large is not read', async () => {
  const folder = await scratchFolder({ 'q.json': '' });
  truncateSync(`${folder}/q.json`, 65 * 2 ** 20);
  await expect(run('Queries', { config: { files: ['q.json'] }, folder })).rejects.toMatchObject({
    code: 'file_too_large',
  });
});

test('a flow of very many empty objects, and a pipeline of very many plugins, are refused', () => {
  expect(readFlow(`{"millrace": 1, "x": [${'{},'.repeat(2e6)}1]}`).problems).toMatchObject([{ code: 'too_large' }]);
  const config = JSON.stringify({ plugins: Array(20_000).fill('tap_printf') });
  expect(() => importerFor(config).convert(config, builtIn.catalogue(), '')).toThrow(/over 1000 plugins/);
});
