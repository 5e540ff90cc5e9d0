import { readFileSync } from 'node:fs';
import { Batch, parentIds, StepBatch } from '@millrace/records/layout';
import { MemoryState } from '@millrace/sdk';
import { KEYED_LIMITS } from '@millrace/sdk/kit/state/keyed-state';
import { expect, onTestFinished, test } from 'vitest';
import { builtIn } from './built-in.ts';
import { TestContext } from './testing/index.ts';

// The last release stored these states in the middle of a run, partly in memory and partly spilled, and gave this
// output when it went on with this input.
const RELEASED = JSON.parse(
  readFileSync(new URL('../../../test-support/fixtures/step-states.json', import.meta.url), 'utf8'),
);

const cases = Object.keys(RELEASED).flatMap((type) => [0, 1e6].map((memory) => [type, memory]));

test.each(cases)('%s goes on from a released state, with %d bytes of memory', async (type, memory) => {
  const limits = { ...KEYED_LIMITS };
  onTestFinished(() => void Object.assign(KEYED_LIMITS, limits));
  KEYED_LIMITS.memory = memory;
  const { config, state: stored, input, output } = structuredClone(RELEASED[type]);
  const definition = builtIn.processors.get(type);
  const state = new MemoryState(new Map(Object.entries(stored)));
  const start = () => definition.start(definition.config.parse(config), new TestContext({ state }));
  const outputOf = async (records) => {
    const step = await start();
    const batch = new StepBatch(Batch.of(records ?? [], new Map([['file.line', 1]])), { base: 'b9', delivery: 'd9' });
    await (records ? step.onBatch(batch, () => {}) : step.onRunEnd(batch, () => {}, { clean: true }));
    const { batch: made, parents: packed } = batch.emitted.toArrival();
    const parents = packed && parentIds(packed);
    return [
      ...[...batch.toEdit().routes].flatMap(([name, rows]) => rows.map((row) => `${name} ${batch.text(row)}`)),
      ...made.texts().map((text, row) => `${text} from ${parents[row]} ${JSON.stringify(made.attributesOf(row))}`),
    ];
  };
  await start();
  const got = await outputOf(input);
  for (let more = await outputOf(); more.length > 0; more = await outputOf()) got.push(...more);
  expect(got).toEqual(output);
  if (type !== 'Deduplicate')
    expect([...state.values.keys()].filter((key) => !/(progress|settings|last|number)$/.test(key))).toEqual([]);
});
