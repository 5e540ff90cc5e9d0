import { Batch, type StepBatch } from '@millrace/records/batch';
import { ORIGIN_ATTRIBUTE, type OwnerContext, originOf, type State } from '@millrace/sdk';
import { COUNTERS, KeyedState } from '@millrace/sdk/kit/state/keyed-state';
import { migrateWaiting } from '@millrace/sdk/kit/state/migration';
import { Pages } from '@millrace/sdk/kit/state/pages';
import { runPrefix } from '@millrace/sdk/kit/state/shelf';
import { fromBase64, toBase64 } from '@millrace/sdk/kit/values/base64';

/** In characters. */
export const WAITING_LIMIT = { page: 2 ** 18 };
/** A record's place is its page's number times this, plus its row. */
const ROWS = 2 ** 18;

/** Records of one batch. `lines` is JSON Lines in base64. The origins are the ids unless they are listed. */
type Sheet = { lines: string; ids: string; origins?: string };
/** Records whose keys were new, with their packed attributes. */
type Page = Sheet & { attributes: string };
/** Later records with the keys of a page, and the rows there that they belong to. */
type Supplement = Sheet & { rows: string };
/** The first row of the first page that still waits. For `matchesText`, see `keyRule`. */
type Progress = { firstRow: number; matchesText?: boolean };

/** A record and its id in provenance. */
export type Waiting = { text: string; id: string; origin: string };

/** The oldest records that wait. */
export interface Front {
  records: Waiting[];
  /** Has their attributes, at the same indexes. */
  attributes: Batch;
  /** The records that came later with the same keys, in order, each with the index of the first. */
  later(): AsyncIterable<[index: number, record: Waiting][]>;
  /** Forgets this many, with their keys and later records. */
  remove(count: number): Promise<void>;
}

function sheetOf(batch: StepBatch, texts: string[], indexes: number[]): Sheet {
  return {
    lines: toBase64(indexes.map((index) => texts[index]).join('\n')),
    ids: indexes.map((index) => batch.id(index)).join(),
    ...(batch.attributeNames().includes(ORIGIN_ATTRIBUTE) && {
      origins: indexes.map((index) => originOf(batch, index)).join(),
    }),
  };
}

function recordsOf(sheet: Sheet): Waiting[] {
  const ids = sheet.ids.split(',');
  const texts = fromBase64(sheet.lines).split('\n');
  const origins = sheet.origins?.split(',') ?? ids;
  return texts.map((text, row) => ({ text, id: ids[row] as string, origin: origins[row] as string }));
}

const pageOf = (place: number): number => Math.floor(place / ROWS);

/**
 * Records that wait by key in a step's state, in the order in which their keys first came. They are written a page at
 * a time and never changed, since a write for each would cost more than all else.
 */
export class WaitingRecords {
  private constructor(
    private readonly state: State,
    private readonly prefix: string,
    private readonly progress: Progress,
    private readonly pages: Pages<Page>,
    /** The place of each key's first record. */
    private readonly places: KeyedState<number>,
  ) {}

  static async open(context: OwnerContext): Promise<WaitingRecords> {
    const { state } = context;
    const prefix = await runPrefix(context);
    const places = await KeyedState.open(state, `${prefix}places:`, COUNTERS);
    await migrateWaiting(state, prefix, places, ROWS);
    const pages = await Pages.open<Page>(state, `${prefix}page:`);
    const stored = pages.length > 0 ? ((await state.get(`${prefix}progress`)) as Progress) : undefined;
    return new WaitingRecords(state, prefix, stored ?? { firstRow: 0, matchesText: true }, pages, places);
  }

  get matchesText(): boolean | undefined {
    return this.progress.matchesText;
  }

  /** Uses up the records. Answers how many had a key that was known. */
  async add(batch: StepBatch, keys: (string | undefined)[]): Promise<number> {
    const { places, pages, state, prefix } = this;
    const texts = batch.texts();
    await places.fetch(keys);
    const supplements = new Map<number, { indexes: number[]; rows: number[] }>();
    let page: number[] = [];
    let length = 0;
    let known = 0;
    for (const [index, key] of keys.entries()) {
      batch.useUp(index);
      const place = key === undefined ? key : places.get(key);
      if (place === undefined) {
        if (key !== undefined) places.add(key, pages.next * ROWS + page.length);
        page.push(index);
        length += (texts[index] as string).length;
      } else {
        const supplement = supplements.get(pageOf(place)) ?? { indexes: [], rows: [] };
        if (supplement.indexes.push(index) === 1) supplements.set(pageOf(place), supplement);
        supplement.rows.push(place % ROWS);
        known++;
      }
      if (page.length === 0 || (length < WAITING_LIMIT.page && index + 1 < keys.length)) continue;
      pages.push({ ...sheetOf(batch, texts, page), attributes: batch.pick(page).packAttributes() });
      [page, length] = [[], 0];
    }
    for (const [number, { indexes, rows }] of supplements) {
      const count = await this.supplementsOf(number);
      state.set(`${prefix}supplement:${number}:${count}`, { ...sheetOf(batch, texts, indexes), rows: rows.join() });
      state.set(`${prefix}supplements:${number}`, count + 1);
    }
    await this.save();
    return known;
  }

  async front(): Promise<Front | undefined> {
    const { pages, progress } = this;
    if (pages.length === 0) return undefined;
    const from = progress.firstRow;
    const page = await pages.get(pages.first);
    const supplements = await this.supplementsOf(pages.first);
    const all = recordsOf(page);
    const records = all.slice(from);
    return {
      records,
      attributes: Batch.ofAttributes(page.attributes, all.length).pick(records.map((_, at) => from + at)),
      later: () => this.later(pages.first, supplements, from),
      remove: (count) => this.remove(count, count === records.length, supplements),
    };
  }

  private async *later(page: number, supplements: number, from: number): ReturnType<Front['later']> {
    for (let at = 0; at < supplements; at++) {
      const supplement = (await this.state.get(`${this.prefix}supplement:${page}:${at}`)) as Supplement;
      const rows = supplement.rows.split(',');
      yield recordsOf(supplement)
        .map((record, at): [number, Waiting] => [Number(rows[at]) - from, record])
        .filter(([index]) => index >= 0);
    }
  }

  private async remove(count: number, endsPage: boolean, supplements: number): Promise<void> {
    const { pages, progress, state, prefix } = this;
    const end = pages.first * ROWS + progress.firstRow + count;
    await this.places.sweep(count, (place) => place < end);
    progress.firstRow = endsPage ? 0 : progress.firstRow + count;
    if (endsPage) {
      state.delete(`${prefix}supplements:${pages.first}`);
      for (let at = 0; at < supplements; at++) state.delete(`${prefix}supplement:${pages.first}:${at}`);
      pages.shift();
    }
    await this.save();
  }

  private async supplementsOf(page: number): Promise<number> {
    return Number((await this.state.get(`${this.prefix}supplements:${page}`)) ?? 0);
  }

  private save(): Promise<void> {
    this.state.set(`${this.prefix}progress`, this.progress);
    return this.places.save();
  }
}
