import { decodeValue, getIn, setIn, stringify } from '@millrace/records';
import { compileFieldPath } from '@millrace/records/languages';
import { Base, Batch, StepBatch } from '@millrace/records/layout';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { moveFields, moveInRecord } from './move-fields.ts';
import { updateRecord } from './update-record.ts';

const objectOf = (value) =>
  fc
    .uniqueArray(fc.tuple(fc.constantFrom('a', 'b', 'c'), value), { selector: ([name]) => name })
    .map((members) => `{${members.map(([name, json]) => `"${name}":${json}`)}}`);
const scalar = fc.constantFrom('1.50', '"x"', 'null', '{"$date":"2030-01-02"}', '[4]');
const record = objectOf(fc.oneof(scalar, objectOf(fc.oneof(scalar, objectOf(scalar)))));

test('plain moves give what moving within each decoded record gives', () => {
  const path = fc.constantFrom('a', 'b', 'c', 'd', 'e', 'a.a', 'a.b', 'a.d', 'b.c.a', 'd.a', 'c.0', 'a.$date');
  const moves = fc.array(fc.record({ from: path, to: path }), { minLength: 1, maxLength: 2 });
  const property = fc.property(fc.array(record, { minLength: 1, maxLength: 4 }), moves, (records, given) => {
    const compiled = given.map(({ from, to }) => ({ from: compileFieldPath(from), to: compileFieldPath(to) }));
    const outcome = (move) => {
      const arrived = new Batch(new Base(Buffer.from(records.join('\n'))), [...records.keys()]);
      const batch = new StepBatch(arrived, { base: '', delivery: '' });
      move(batch, arrived);
      return [batch.texts().filter((_, index) => !batch.hasFailed(index)), batch.toEdit().errors];
    };
    expect(outcome((batch, arrived) => moveFields(batch, arrived, compiled))).toEqual(
      outcome((batch, arrived) => batch.each((index) => moveInRecord(batch, arrived, index, compiled))),
    );
  });
  fc.assert(property, { seed: 17, numRuns: 1000 });
});

test('setting each item of a list gives what setting them one by one in a copy gives', async () => {
  const list = fc.array(objectOf(scalar), { maxLength: 3 }).map((items) => `{"list":[${items}],"one":{"n":1}}`);
  const sources = {
    '../a': (at) => ['list', at, 'a'],
    '..': (at) => ['list', at],
    '/list[0]/b': () => ['list', '0', 'b'],
    '/one': () => ['one'],
  };
  const assignments = fc.uniqueArray(
    fc.tuple(fc.constantFrom('a', 'b', 'd'), fc.constantFrom(...Object.keys(sources))),
    {
      minLength: 1,
      selector: ([name]) => name,
    },
  );
  const property = fc.asyncProperty(
    fc.array(list, { minLength: 1, maxLength: 3 }),
    assignments,
    async (input, pairs) => {
      const expected = input.map((text) => {
        const arrived = decodeValue(text);
        let result = arrived;
        for (const [name, source] of pairs) {
          for (const at of Object.keys(getIn(arrived, ['list']))) {
            const value = getIn(arrived, sources[source](at));
            if (value !== undefined) result = setIn(result, ['list', at, name], value);
          }
        }
        return stringify(result);
      });
      const set = Object.fromEntries(pairs.map(([name, source]) => [`/list[*]/${name}`, source]));
      expect((await runProcessor(updateRecord, { config: { set }, input })).text.success).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 18, numRuns: 200 });
});

test('rewriting the text of a list gives what editing its decoded items gives', () => {
  const odd = fc.constantFrom('{ }', '{ "a" : "é\\n" , "b":1 }', '{"a":1,"a":2}', '{"\\u0061":1}', '{"$a":1}');
  const item = fc.oneof({ weight: 6, arbitrary: record }, odd, scalar);
  const list = fc.oneof({ weight: 6, arbitrary: fc.array(item, { maxLength: 3 }).map((it) => `[ ${it}]`) }, record);
  const input = fc.array(
    fc.tuple(list, list).map(([top, inner]) => `{"list":${top},"in":{"list":${inner},"n":1}}`),
    { minLength: 1, maxLength: 3 },
  );
  const target = fc
    .tuple(fc.constantFrom('/list', '/in/list', '/none'), fc.constantFrom('', '/a', '/d', '/a/b', '/0', "/'$date'"))
    .map(([start, end]) => `${start}[*]${end}`);
  const source = fc.constantFrom(
    ...['.', '..', '../b', '../..', '/in/n', '/none', '2031-01-01', { k: [1] }],
    ...['${field.value:toUpper()}', '${field.name}', '${field.type}', '${field.value:plus(1)}'],
  );
  let rewritten = 0;
  const set = fc.dictionary(target, source, { minKeys: 1, maxKeys: 2 });
  const property = fc.property(input, set, (records, set) => {
    const outcome = (isDecoded) => {
      const read = new Batch(new Base(Buffer.from(records.join('\n'))), [...records.keys()]);
      const cells = (name) => read.column([name]).map((value) => stringify(value));
      const overlay = new Map(isDecoded ? ['list', 'in'].map((name) => [name, cells(name)]) : []);
      const batch = new StepBatch(read.overlaid(overlay, new Map()), { base: '', delivery: '' });
      updateRecord.start(updateRecord.config.parse({ set: { ...set } })).onBatch(batch);
      rewritten += Number(String(batch.fields.get('list')).startsWith('[ '));
      const passed = batch.records().filter((_, index) => !batch.hasFailed(index));
      return [stringify(passed), batch.toEdit().errors];
    };
    expect(outcome(false)).toEqual(outcome(true));
  });
  fc.assert(property, { seed: 19, numRuns: 2000 });
  expect(rewritten).toBeGreaterThan(100);
});
