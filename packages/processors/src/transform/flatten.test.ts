import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { flatten } from './flatten.ts';

const RECORD = '{"a":{"2":1.50,"e":{},"d":{"$date":"2026-01-02T00:00:00.000Z"}},"p":[1,null],"l":[{"x":{"y":[]}},[3]]}';
const START = '{"a.2":1.50,"a.e":{},"a.d":{"$date":"2026-01-02T00:00:00.000Z"}';

test.each([
  [{}, `${START},"p":[1,null],"l":[{"x.y":[]},[3]]}`],
  [{ lists: 'plain', brackets: true }, `${START},"p":[1,null],"l[0].x.y":[],"l[1]":[3]}`],
  [{ lists: 'spread' }, `${START},"p.0":1,"p.1":null,"l.0.x.y":[],"l.1.0":3}`],
  [{ lists: 'spread', brackets: true }, `${START},"p[0]":1,"p[1]":null,"l[0].x.y":[],"l[1][0]":3}`],
])('flattens and nests again with %j', async (config, flat) => {
  expect((await runProcessor(flatten, { config, input: [RECORD] })).text).toEqual({ success: [flat] });
  const back = await runProcessor(flatten, { config: { ...config, reverse: true }, input: [flat] });
  expect(back.text).toEqual({ success: [RECORD] });
});

test.each(['keep', 'plain', 'spread'])('nesting undoes flattening where lists are set to %s', async (lists) => {
  const key = fc.constantFrom('a', 'b', '', '__proto__', 'constructor');
  const { object } = fc.letrec((tie) => ({
    object: fc.dictionary(key, tie('value')),
    value: fc.oneof({ maxDepth: 3 }, fc.integer(), fc.array(tie('value'), { maxLength: 3 }), tie('object')),
  }));
  const input = fc.sample(object, { seed: 3, numRuns: 200 }).map((record) => JSON.stringify(record));
  const flat = await runProcessor(flatten, { config: { lists }, input });
  const back = await runProcessor(flatten, { config: { lists, reverse: true }, input: flat.text.success });
  expect(back.text).toEqual({ success: input });
});

test.each([
  [{}, '{"a.b":1,"a":{"b":2}}', 'name_clash'],
  [{ reverse: true }, '{"a":1,"a.b":2}', 'name_clash'],
  [{ reverse: true }, '{"a.b":2,"a":1}', 'name_clash'],
  [{ reverse: true, lists: 'spread', brackets: true }, '{"a[0]":1,"a.0":2}', 'name_clash'],
  [{ reverse: true, lists: 'spread' }, '{"a.4000000000":1}', 'record_too_large'],
  [{ reverse: true }, `{"${'a.'.repeat(5000)}":1}`, 'too_deep'],
])('fails a record that would lose a value or pass a limit (%#)', async (config, record, code) => {
  const { text, errors } = await runProcessor(flatten, { config, input: [record] });
  expect([text, errors]).toMatchObject([{ failure: [record] }, [{ code }]]);
});
