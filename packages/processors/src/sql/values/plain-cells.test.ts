import { decodeValue } from '@millrace/records';
import { Batch, RecordCells } from '@millrace/records/batch';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { idIn } from '../keys/columns.ts';
import { shortcutFor } from './plain-cells.ts';
import { cellsOfLines, taggedCell } from './tagged-lines.js';
import { toCell } from './to-cell.ts';

const SCALES = [undefined, 0, 2, 6];
const COLUMNS = [
  ...['text', 'other', 'integer', 'date', 'uuid', 'json', 'any', 'bytes'].map((kind) => ({ kind })),
  ...['decimal', 'instant', 'timestamp'].flatMap((kind) => SCALES.map((scale) => ({ kind, scale }))),
  { kind: 'text', length: 3 },
  { kind: 'decimal', precision: 53, scale: 2 },
  { kind: 'float', precision: 53 },
  { kind: 'float', precision: 24 },
].map((column) => ({ name: 'a', type: '', ...column }));

const number = fc.stringMatching(/^-?(0|[1-9][0-9]{0,2}|[1-9][0-9]{12,19})(\.[0-9]{1,3}|\.[0-9]{13,17})?(e[1-3])?$/);
const moment = fc.stringMatching(/^2025-0[1-9]-1[0-9]([T ]1[0-9]:30:0[0-9](\.[01]{1,7})?(Z|\+01:00)?)?$/);
const json = fc.oneof(
  number,
  number.map((it) => `{"$numberDecimal":"${it}"}`),
  fc.integer({ min: 0, max: 2e9 }).map((it) => JSON.stringify({ $date: new Date(it * 500) })),
  fc.uuid().map(($uuid) => JSON.stringify({ $uuid })),
  fc.oneof(number, moment, fc.uuid(), fc.string({ unit: 'binary', maxLength: 5 })).map((it) => JSON.stringify(it)),
  fc.constantFrom('null', 'true', '"\\\\N"', '"a\\tb"', '[1]', '{"$binary":{"base64":"AP8=","subType":"00"}}'),
);

test.each(['mysql', 'sqlite'])('in %s, a value that is copied is the cell that decoding would give', (name) => {
  const dialect = { name };
  const outcome = (make) => {
    try {
      return make();
    } catch (error) {
      return error.code;
    }
  };
  const property = fc.property(json, (text) => {
    const records = new RecordCells(Batch.ofLines(Buffer.from(`{"é":"é","a":${text}}\n`)));
    for (const column of COLUMNS) {
      // A server takes several spellings of a number or a time.
      const isSpelled = name === 'mysql' && /integer|decimal|float|instant|timestamp/.test(column.kind);
      const meaning = (cell) => (isSpelled && typeof cell === 'string' ? String(idIn(column, cell, dialect)) : cell);
      const { plain, content } = shortcutFor(column, name);
      const ofValue = (value) => taggedCell(toCell(value, column, dialect));
      const copied = () => {
        const start = records.addLine(0, [{ place: 1, plain, ofValue }]);
        return meaning(cellsOfLines(records.lines.subarray(start), [content])[0]);
      };
      expect(outcome(copied)).toEqual(outcome(() => meaning(toCell(decodeValue(text), column, dialect))));
    }
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});
