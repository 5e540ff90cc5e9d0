import { expect, test } from 'vitest';
import { gate, keep, merge, numbers, passingFault, Rig } from '../../../../test-support/rig.ts';

const processors = {
  read: numbers(100),
  parity: { type: 'Parity' },
  tag: merge({ tag: 1 }),
  gate: gate(),
  keep: keep(),
};
const connections = ['read>parity', 'parity:odd>tag', 'tag>gate', 'gate>keep'];

const preview = (rig, request, changed = {}) =>
  rig.engine.preview(rig.prepare({ ...processors, ...changed }, connections), request);

test('computes its input upstream, although the draft has loose ends, and stores nothing', async () => {
  const rig = new Rig();
  const { input, output } = await preview(rig, { processor: 'tag' });
  expect(input).toHaveLength(10);
  expect(output.success[1]).toMatchObject({ record: '{"n":3,"tag":1}', from: 1 });
  await preview(rig, { processor: 'keep' });
  expect(rig.kept).toEqual({});
  expect(await rig.search({})).toEqual([]);
});

test('takes pasted samples exactly, and refuses what is not a record', async () => {
  const rig = new Rig();
  const { output } = await preview(rig, {
    processor: 'tag',
    samples: [{ record: '{\n"n": 9007199254740993, "p": 1.50}' }],
  });
  expect(output.success[0].record).toBe('{"n":9007199254740993,"p":1.50,"tag":1}');
  await expect(preview(rig, { processor: 'tag', samples: [{ record: '[1]' }] })).rejects.toThrow(
    'Sample 1 is not a JSON object',
  );
});

test('still gives the input of a processor whose settings are incomplete', async () => {
  const { input, error } = await preview(new Rig(), { processor: 'tag' }, { tag: { type: 'Merge' } });
  expect(input).toHaveLength(10);
  expect(error.processor).toBe('tag');
});

test('names the processor upstream that could not run', async () => {
  const rig = new Rig();
  rig.gate = () => {
    throw passingFault();
  };
  expect((await preview(rig, { processor: 'keep' })).error).toEqual({
    processor: 'gate',
    message: 'The server is down.',
  });
});
