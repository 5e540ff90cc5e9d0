import { parseJson } from '@millrace/records';
import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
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
