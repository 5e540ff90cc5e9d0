import { flowSchema } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { defineProcessor, Registry } from '@millrace/sdk';
import { expect, test } from 'vitest';
import { gate, keep, numbers, Rig, upTo } from '../../../../test-support/rig.ts';
import { prepareFlow } from '../flows/prepare.ts';

const collect = (config) => ({ type: 'Collect', config: { gather: false, ...config } });
const unique = (config) => ({ type: 'Deduplicate', config: { key: ['n'], ...config }, discard: ['duplicate'] });

test('every record of a large collection leads to it', async () => {
  const rig = new Rig();
  await rig.run({ read: numbers(100), all: collect({ sum: ['n'] }), keep: keep() }, ['read>all', 'all>keep']);
  for (const n of [0, 99]) {
    const { children } = await rig.story(`n=${n}`);
    expect(children).toMatchObject({ total: 1, records: [{ record: '{"count":100,"sum_n":4950}' }] });
  }
  expect((await rig.story('count=100')).parents.total).toBe(100);
});

test('more collections than fit in a batch all leave at the end', async () => {
  const rig = new Rig();
  await rig.run({ read: numbers(11_000, 1000), all: collect({ key: ['n'] }), keep: keep() }, ['read>all', 'all>keep']);
  expect(rig.numbers()).toEqual(upTo(11_000));
});

test('a replayed record is not a duplicate of itself', async () => {
  const rig = new Rig();
  await rig.run({ read: numbers(3), once: unique(), keep: keep() }, ['read>once', 'once:unique>keep']);
  await rig.flow.replay('once', { where: 'n=1' });
  await rig.until(({ state }) => state === 'finished' && rig.numbers().length > 3);
  expect(rig.numbers()).toEqual([0, 1, 2, 1]);
});

test('across runs, what a run that was given up let through comes again', async () => {
  const rig = new Rig();
  await rig.load({ read: numbers(5), once: unique({ scope: 'flow' }), keep: keep() }, [
    'read>once',
    'once:unique>keep',
  ]);
  await rig.flow.start({ processors: ['read', 'once'] });
  await rig.until(({ processors }) => processors.once.in === 5);
  await rig.flow.stop();
  await rig.flow.start({ fresh: true });
  await rig.finished();
  await rig.flow.start();
  await rig.until(({ state, processors }) => state === 'finished' && processors.once.out.duplicate === 5);
  expect(rig.numbers()).toEqual(upTo(5));
});

test('a field that no record of the run had is pointed out, and a rare one is not', async () => {
  const rig = new Rig();
  const trim = { type: 'Omit', config: { fields: ['id_store', 'rare', 'phone'] } };
  rig.gate = (batch) => batch.each((at) => batch.get(at, ['n']) === 99 && batch.set(at, ['rare'], 1));
  const flow = { read: numbers(100, 10, { fields: { ID_Store: 1 } }), gate: gate(), trim, keep: keep() };
  await rig.run(flow, ['read>gate', 'gate>trim', 'trim>keep']);
  expect(rig.printed).toEqual([
    'Warning from "trim": No record had the field "id_store". Did you mean "ID_Store"? No record had the field "phone". [field_not_found]',
  ]);
});

test("with an endless source, what waits for the run's end is an error", () => {
  const endless = defineProcessor({
    ...builtIn.processors.get('GenerateRecords'),
    type: 'Endless',
    endless: () => true,
  });
  const registry = new Registry([...builtIn.processors.values(), endless], []);
  const placesOf = (wait, mode) => {
    const processors = {
      read: { type: 'Endless', config: { records: [{}] } },
      all: collect({ wait }),
      save: { type: 'WriteFile', config: { path: 'out.jsonl', mode } },
    };
    const connections = [
      { from: 'read', to: 'all' },
      { from: 'all', to: 'save' },
    ];
    const flow = flowSchema.parse({ millrace: 1, processors, connections });
    return prepareFlow({ file: 'a.json', flow, registry }).problems.map(({ code, path }) => `${code} ${path.at(-1)}`);
  };
  expect(placesOf(undefined, 'replace')).toEqual(['run_never_ends wait', 'run_never_ends mode']);
  expect(placesOf('5s', 'append')).toEqual([]);
});
