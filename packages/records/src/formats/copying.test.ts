import fc from 'fast-check';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { Base, Batch, StepBatch } from '../batch/index.ts';
import { plainText } from '../typed.ts';
import { csv } from './csv/index.ts';
import { lines } from './lines.ts';
import { shapeOf, shapeOfRecords } from './parquet/shape.ts';
import { spooledRecords } from './spool.ts';
import { StreamSource } from './stream-source.ts';
import { element, encodeXml } from './xml/write.ts';

const text = fc.string({ unit: fc.constantFrom(...'ab1 ,;.|=-+@"\\&<>\t\né§水🌊'), maxLength: 12 });
const scalar = fc.oneof(
  { arbitrary: text.map((it) => JSON.stringify(it)), weight: 3 },
  fc.constantFrom('null', 'true', 'false', '0', '-7', '1.50', '2e3', '-0.25', '9007199254740993'),
);
const value = fc.oneof(
  { arbitrary: scalar, weight: 5 },
  fc.array(scalar, { maxLength: 2 }).map((items) => `[${items}]`),
  scalar.map((it) => `{"in":${it}}`),
  fc.constantFrom('{"$date":"2031-04-05T06:07:08Z"}', '{"$numberDecimal":"4.10"}'),
);
const name = fc.constantFrom('text', 'text', 'a', 'b', 'é c', '7', '@id', '#text', '$oid');
const record = fc.array(fc.tuple(name, value), { maxLength: 5 });

/** Some of the rows of a base, perhaps with an edit. Names may repeat, and `respell` changes no value. */
const batches = fc
  .tuple(fc.array(fc.tuple(record, fc.nat(9)), { minLength: 1, maxLength: 6 }), fc.option(fc.tuple(name, value)))
  .map(([rows, edit]) => (respell = (it: string) => it) => {
    const texts = rows.map(([members]) => `{${members.map(([key, it]) => `"${key}": ${respell(it)}`)}}`);
    const kept = rows.flatMap(([, roll], row) => (roll > 0 || row === 0 ? [row] : []));
    const fields = new Map(edit ? [[edit[0], respell(edit[1])]] : []);
    return new Batch(new Base(Buffer.from(texts.join('\n'))), kept, fields);
  });

/** Text with an escape in it is never copied. */
const escaped = (it: string) =>
  it[0] === '"'
    ? `"${JSON.parse(it).replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`
    : it;
const holds = (property) => fc.assert(property, { seed: 41, numRuns: 500 });
const textOf = ({ bytes }) => Buffer.from(bytes).toString();

describe('copying bytes gives what decoding the records gives', () => {
  test('in CSV', () => {
    const options = fc.record({
      delimiter: fc.constantFrom(',', ';', '\t', '||', '§', ' ', '.'),
      decimalMark: fc.constantFrom('.', ','),
      escapeFormulas: fc.boolean(),
    });
    holds(
      fc.property(batches, options, (make, given) => {
        const encoded = csv.encode(make(), given);
        expect(textOf(encoded)).toBe(textOf(csv.encode(make(escaped), given)));
        const names = encoded.detail as string[];
        const { data } = Papa.parse(textOf(encoded), { delimiter: given.delimiter, newline: '\n' });
        for (const [row, it] of make().records().entries()) {
          for (const [key, item] of it) {
            if (typeof item === 'object' || typeof item === 'string') continue;
            expect(data[row][names.indexOf(key)]).toBe(`${item}`.replace('.', given.decimalMark));
          }
        }
      }),
    );
  });

  test('in XML', () =>
    holds(
      fc.property(batches, (make) => {
        const elements = make()
          .records()
          .map((it) => `  ${element('record', it)}\n`);
        expect(encodeXml(make(), {}).toString()).toBe(elements.join(''));
      }),
    ));

  test('in plain lines', () =>
    holds(
      fc.property(batches, (make) => {
        const batch = make();
        const refused = new Set(Array.from(lines.refusals(batch), ([index]) => index));
        const expected = batch.records().map((it) => {
          const only = it.has('text') || it.size !== 1 ? it.get('text') : [...it.values()][0];
          return only === undefined || /\n/.test(plainText(only)) ? undefined : `${plainText(only ?? '')}\n`;
        });
        expect([...refused]).toEqual(expected.flatMap((it, index) => (it === undefined ? [index] : [])));
        const written = textOf(lines.encode(batch.select(batch.rows.filter((_, at) => !refused.has(at))), {}));
        expect(written).toBe(expected.join(''));
        const { records } = lines.decode({ bytes: Buffer.from(written), line: 1, detail: undefined }, {});
        expect(records.texts()).toEqual(
          written
            .split('\n')
            .slice(0, -1)
            .map((it) => JSON.stringify({ text: it })),
        );
      }),
    ));

  test('in the shape of a Parquet file', () =>
    holds(
      fc.property(batches, (make) => {
        const records = make().records();
        const names = [...new Set(records.flatMap((it) => [...it.keys()]))];
        const fields = names.map((key) => [key, shapeOf(records.map((it) => it.get(key) ?? null))]);
        expect(shapeOfRecords(make().toBase())).toEqual({ kind: 'object', fields });
      }),
    ));
});

test('a record that an edit has made deeper than any that is read is still written', async () => {
  const batch = new StepBatch(Batch.of([{ id: 5 }]), { base: '', delivery: '' });
  const deep = '['.repeat(210) + ']'.repeat(210);
  batch.setText(0, 'deep', deep);
  expect(textOf(csv.encode(batch, {}))).toBe(`5,${deep}\n`);
  expect(encodeXml(batch, {}).toString()).toContain('<id>5</id>');
  async function* spool() {
    yield batch.toLines();
  }
  const ids = [];
  for await (const records of spooledRecords(new StreamSource(spool()))) ids.push(...records.column(['id']));
  expect(ids).toEqual([5]);
});
