import type { FieldPath } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { compareOrigins, originOf } from '@millrace/sdk';
import { matchKey } from '@millrace/sdk/kit/values/value-key';
import type { Place } from './output.ts';
import { BY_ORIGIN, cellOf, ORIGIN_COLUMNS, originCells, RowFile, rowsOf, SEPARATOR } from './row-files.ts';
import type { Input } from './whole-input.ts';

/** In characters, with `perRecord` more for each. A larger right input is joined on disk. */
export const RIGHT_IN_MEMORY = { characters: 48e6, perRecord: 250 };

export interface Right {
  text: string;
  place: Place;
  /** Set on the first with its key. */
  isMatched?: boolean;
}

/** Finds the right records for each left one. */
export interface Matches {
  /** Called for each left batch, in order. Each record's matches are in the order in which they were read. */
  of(batch: StepBatch, number: number): Promise<(Right[] | undefined)[]>;
  /** Once that is done, the right records that matched none. */
  unmatched(): AsyncIterable<Right[]>;
}

type Keys = Record<'left' | 'right', FieldPath[]>;

/** Empty where a record has no key. */
function keysOf(batch: StepBatch, paths: FieldPath[]): string[] {
  const [keys = [], ...others] = paths.map((path) =>
    batch.column(path).map((value) => (value === undefined || value === null || value === '' ? '' : matchKey(value))),
  );
  for (const column of others) for (const [at, key] of column.entries()) keys[at] &&= key && `${keys[at]},${key}`;
  return keys;
}

/** Undefined if the right input is too large. */
async function inMemory(input: Input, on: Keys): Promise<Matches | undefined> {
  const byKey = new Map<string, Right[]>();
  const all: [key: string, record: Right][] = [];
  let characters = 0;
  for await (const { records, outline } of input.batches('right')) {
    const keys = keysOf(records, on.right);
    for (const [index, text] of records.texts().entries()) {
      const [key, record] = [keys[index] as string, { text, place: [outline, index] as Place, isMatched: false }];
      all.push([key, record]);
      if (key && byKey.get(key)?.push(record) === undefined) byKey.set(key, [record]);
      characters += text.length + RIGHT_IN_MEMORY.perRecord;
    }
    if (characters > RIGHT_IN_MEMORY.characters) return undefined;
  }
  for (const list of byKey.values()) list.sort((a, b) => compareOrigins(originOf(...a.place), originOf(...b.place)));
  return {
    async of(batch) {
      const lists = keysOf(batch, on.left).map((key) => byKey.get(key));
      for (const list of lists) if (list) (list[0] as Right).isMatched = true;
      return lists;
    },
    async *unmatched() {
      const records = all.flatMap(([key, record]) => (byKey.get(key)?.[0]?.isMatched ? [] : record));
      while (records.length > 0) yield records.splice(0, 4000);
    },
  };
}

/** DuckDB gets the left keys and the right records, and gives the right records in the left input's order. */
async function onDisk(input: Input, on: Keys): Promise<Matches> {
  const place = { key: 'VARCHAR', batch: 'INTEGER', position: 'INTEGER' };
  const left = await RowFile.create(input, 'left', place);
  const right = await RowFile.create(input, 'right', { ...place, ...ORIGIN_COLUMNS, record: 'VARCHAR' });
  let number = 0;
  for await (const { records } of input.batches('left')) {
    await left.add(keysOf(records, on.left).flatMap((key, index) => (key ? [key, number, index].join(SEPARATOR) : [])));
    number++;
  }
  const outlines: StepBatch[] = [];
  for await (const { records, outline } of input.batches('right')) {
    const [keys, batch] = [keysOf(records, on.right), outlines.push(outline) - 1];
    const originAt = originCells(records);
    const cellsOf = (text: string, index: number): unknown[] => [
      keys[index],
      batch,
      index,
      originAt(index),
      cellOf(text),
    ];
    await right.add(records.texts().map((text, index) => cellsOf(text, index).join(SEPARATOR)));
  }
  const query = `SELECT l.batch, l.position, r.batch, r.position, r.record FROM ${left.source} l
    RIGHT JOIN ${right.source} r USING (key) ORDER BY l.batch NULLS LAST, l.position, ${BY_ORIGIN}, r.batch, r.position`;
  const rows = rowsOf(input, query, [left, right])[Symbol.asyncIterator]();
  let lines: string[] = [];
  /** The next rows, if they are for this left batch, or with '' for none. */
  async function* rowsFor(batch: string): AsyncIterable<[position: number, record: Right][]> {
    for (;;) {
      const end = lines.findIndex((line) => !line.startsWith(batch + SEPARATOR));
      yield lines.splice(0, end < 0 ? lines.length : end).map((line) => {
        const [, position, outline, index, text = ''] = line.split(SEPARATOR);
        return [Number(position), { text, place: [outlines[Number(outline)] as StepBatch, Number(index)] }];
      });
      const next = end < 0 && (await rows.next());
      if (!next || next.done) return;
      lines = next.value;
    }
  }
  return {
    async of(_, batch) {
      const lists: Right[][] = [];
      for await (const found of rowsFor(`${batch}`)) {
        for (const [position, record] of found)
          if (lists[position]?.push(record) === undefined) lists[position] = [record];
      }
      return lists;
    },
    async *unmatched() {
      for await (const found of rowsFor('')) yield found.map(([, record]) => record);
    },
  };
}

export async function matchesOf(input: Input, on: Keys): Promise<Matches> {
  return (await inMemory(input, on)) ?? onDisk(input, on);
}
