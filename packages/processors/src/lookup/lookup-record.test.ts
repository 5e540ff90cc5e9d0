import { parseJson } from '@millrace/records';
import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { lookupAttribute } from './lookup-attribute.ts';
import { lookupRecord } from './lookup-record.ts';

const entries = parseJson('{"7":"seven","a":{"big":9007199254740993},"none":null,"__proto__":"plain","null":1}');
const services = { table: { type: 'SimpleKeyValueLookupService', config: { entries } } };
const lookUp = (config, input) =>
  runProcessor(lookupRecord, { services, config: { service: 'table', keys: { key: 'k' }, ...config }, input });

test('a key finds the entry that is named as it is spelled, and the result keeps its digits', async () => {
  const keys = [7, '7', '07', 'a', 'none', '__proto__', 'constructor', null, [7]];
  const run = await lookUp({ resultPath: 'v' }, [...keys.map((k) => ({ k })), {}]);
  expect(run.text.success).toEqual([
    '{"k":7,"v":"seven"}',
    '{"k":"7","v":"seven"}',
    '{"k":"07"}',
    '{"k":"a","v":{"big":9007199254740993}}',
    '{"k":"none","v":null}',
    '{"k":"__proto__","v":"plain"}',
    '{"k":"constructor"}',
    '{"k":null}',
    '{"k":[7]}',
    '{}',
  ]);
  expect(run.counters).toEqual({ matched: 5, unmatched: 5, severalMatches: 0 });
});

test('with no result path it only routes', async () => {
  const run = await lookUp({ routing: 'matched' }, [{ k: 7 }, { k: 8 }]);
  expect(run.output).toEqual({ matched: [{ k: 7 }], unmatched: [{ k: 8 }] });
});

test('a result with no place fails its record alone, uncounted', async () => {
  const run = await lookUp({ resultPath: 'to.v', routing: 'matched' }, [{ k: 7, to: 1 }, { k: 7 }]);
  expect(run.output).toEqual({ failure: [{ k: 7, to: 1 }], matched: [{ k: 7, to: { v: 'seven' } }] });
  expect(run.counters.matched).toBe(1);
});

test('a declared type converts the key for the lookup only', async () => {
  const run = await lookUp({ resultPath: 'v', types: { k: 'integer' } }, [{ k: ' 7 ' }]);
  expect(run.output.success).toEqual([{ k: ' 7 ', v: 'seven' }]);
  await expect(lookUp({ types: { other: 'integer' } }, [])).rejects.toThrow(/is not a key/);
});

test('the table takes one key', async () => {
  await expect(lookUp({ keys: { a: 'a', b: 'b' } }, [])).rejects.toMatchObject({ code: 'one_key_only' });
});

test('a key may be computed', async () => {
  const run = await lookUp({ keys: { key: 'trim(/k)' }, resultPath: 'v' }, [{ k: ' 7 ' }]);
  expect(run.output.success).toEqual([{ k: ' 7 ', v: 'seven' }]);
});

test('under a root path, all parts must match, and there must be one', async () => {
  const input = [{ l: [{ k: 7 }] }, { l: [{ k: 7 }, { k: 8 }, 3] }, { l: [] }, {}];
  const run = await lookUp({ rootPath: '/l[*]', resultPath: '/v', routing: 'matched' }, input);
  expect(run.output).toEqual({
    matched: [{ l: [{ k: 7, v: 'seven' }] }],
    unmatched: [{ l: [{ k: 7, v: 'seven' }, { k: 8 }, 3] }, { l: [] }, {}],
  });
});

test('in place, each value is replaced, and nulls are skipped', async () => {
  const input = [{ k: [7, null] }, { k: [] }, { k: 7 }, { k: [8, 7] }, { k: [null] }, {}];
  expect((await lookUp({ result: 'replace', routing: 'matched' }, input)).output).toEqual({
    matched: [{ k: ['seven', null] }, { k: [] }, { k: 'seven' }],
    unmatched: [{ k: [8, 'seven'] }, { k: [null] }, {}],
  });
  await expect(lookUp({ result: 'replace', keys: { key: 'trim(/k)' } }, [])).rejects.toThrow(/one key/);
});

test.each([
  [undefined, '{"k":1,"to":{"own":0},"n":1.50}'],
  ['/', '{"k":1,"to":{"own":0},"n":1.50}'],
  ['to', '{"k":1,"to":{"own":0,"_id":5,"k":"1","n":1.50}}'],
])("merging at %s keeps the record's key and identity", async (resultPath, merged) => {
  const table = { ...services.table, config: { entries: parseJson('{"1":{"_id":5,"k":"1","n":1.50},"2":"text"}') } };
  const config = { service: 'table', keys: { key: 'k' }, result: 'merge', resultPath };
  const run = await runProcessor(lookupRecord, {
    services: { table },
    config,
    input: [{ k: 1, to: { own: 0 } }, { k: 2 }],
  });
  expect(run.text).toEqual({ success: [merged], failure: ['{"k":2}'] });
});

test('LookupAttribute sets the attributes that match, as text', async () => {
  const config = { service: 'table', attributes: { word: '${k}', whole: 'a', missed: '/other' } };
  const run = await runProcessor(lookupAttribute, { services, config, input: [{ k: 7 }, { k: 8 }] });
  const whole = '{"big":9007199254740993}';
  expect(run.attributes).toEqual({ matched: [{ word: 'seven', whole }, { whole }] });
});

test('each item of a long list gets its result, or the record fails unchanged', async () => {
  const input = [{ l: Array(30_000).fill({ k: 7 }) }, { l: [{ k: 7 }, { k: 7, to: 1 }] }];
  const run = await lookUp({ rootPath: 'l', resultPath: 'to.v' }, input);
  expect(run.text.success).toEqual([JSON.stringify({ l: Array(30_000).fill({ k: 7, to: { v: 'seven' } }) })]);
  expect(run.output.failure).toEqual([input[1]]);
});
