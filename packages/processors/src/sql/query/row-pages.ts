import { hash } from 'node:crypto';
import { stringify } from '@millrace/records';
import type { Chunk } from '@millrace/sdk';
import type { Place } from '@millrace/sdk/kit/incremental/read-in-order';
import type { Bound } from '../binding.ts';
import type { Database } from '../database.ts';
import type { Cell } from '../dialect.ts';
import { mayNest } from './decode.ts';
import type { OrderedSelect } from './ordered-select.ts';
import { resultSpeller } from './records.ts';

/** A text that was put together from many pieces is costly to hold, so it soon becomes bytes. */
const SPELLED_AT_ONCE = 100;

/** Streams the rows of one query after another, and tells the text and the place of the current one's. */
export class RowPages {
  placeOf: (row: Cell[]) => Place = () => [];
  private spell: (row: Cell[]) => string = String;
  private mayNest = true;

  constructor(private readonly database: Database) {}

  async *of([sql, cells]: Bound, order?: { select: OrderedSelect; byContent: boolean }): AsyncIterable<Cell[][]> {
    const { database } = this;
    let visit: ((row: Cell[]) => void) | undefined;
    let isFirst = true;
    for await (const { columns, rows } of database.stream(sql, cells)) {
      if (isFirst) {
        isFirst = false;
        this.spell = resultSpeller(columns, database.dialect);
        this.mayNest = mayNest(columns);
        if (order) this.placeOf = order.select.placer(columns);
        if (order?.byContent) visit = this.placeByContent();
      }
      if (visit) rows.forEach(visit);
      yield rows;
    }
  }

  encode(rows: Cell[][]): Buffer {
    const pieces: Buffer[] = [];
    let text = '';
    for (let at = 1; at <= rows.length; at++) {
      text += `${this.spell(rows[at - 1] as Cell[])}\n`;
      if (at % SPELLED_AT_ONCE > 0 && at < rows.length) continue;
      pieces.push(Buffer.from(text));
      text = '';
    }
    return Buffer.concat(pieces);
  }

  async *described(chunks: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    for await (const chunk of chunks) yield { ...chunk, detail: { mayNest: this.mayNest } };
  }

  /**
   * Without a key, rows that tie are told apart by their content, and equal ones by their number. The database cannot
   * sort by that, but it need not: each reading first looks back over the rows that tie with its place.
   */
  private placeByContent(): (row: Cell[]) => void {
    const { placeOf, spell } = this;
    const places = new WeakMap<Cell[], Place>();
    const seen = new Map<string, number>();
    let cursor = '';
    this.placeOf = (row) => places.get(row) as Place;
    return (row) => {
      const place = placeOf(row);
      if (stringify(place) !== cursor) seen.clear();
      cursor = stringify(place);
      const digest = hash('sha1', spell(row), 'base64');
      seen.set(digest, (seen.get(digest) ?? 0) + 1);
      places.set(row, [...place, digest, seen.get(digest) as number]);
    };
  }
}
