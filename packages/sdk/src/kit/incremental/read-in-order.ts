import { setTimeout as sleep } from 'node:timers/promises';
import { decodeValue, stringify, type Value } from '@millrace/records';
import type { SourceContext } from '../../contract/context.ts';
import type { Chunk } from '../../contract/definition.ts';
import { Fault } from '../../contract/fault.ts';
import { recordText } from '../../contract/record-value.ts';
import { duration, setting } from '../../contract/settings.ts';
import { LookBack, type Window } from './look-back.ts';

/** A transaction that outlasts this many looks counts as long. */
const WRITER_CHECKS = { count: 8, everyMs: 100 };

export const lookBackSetting = setting(
  duration().prefault('5m'),
  'Look back',
  'A record that is written late is still read, if its time is at most this much before the latest one read.',
  { widget: 'duration', advanced: true, showWith: 'onlyNewBy' },
);

/** The values that a row sorts by: the cursor field, if there is one, and then a unique key, which breaks ties. */
export type Place = Value[];

/** The rows past `after`, up to and with `upTo`, and no more than `limit`. What is undefined sets no bound. */
export interface Range {
  after?: Place | undefined;
  upTo?: Place | undefined;
  limit?: number | undefined;
}

export interface OrderedRows<Row> {
  /** For messages. */
  name: string;
  /** Names the table and its order. A position counts only for the source that it came from. */
  source: string;
  /** The rows of a range, in order. Each page becomes a batch, so about 1 MB suits it. */
  pages(range: Range): AsyncIterable<Row[]>;
  /** Left out if rows have no order. An interrupted read then cannot go on. */
  placeOf?: ((row: Row) => Place) | undefined;
  /** Why an interrupted read cannot go on, if it cannot. */
  whyNotResumable?: string | undefined;
  /** The last row's place. A run stops there, or a flow that adds to the table would read its own rows for ever. */
  lastPlace?(): Promise<Place | undefined>;
  /** Ids of the open transactions that may add rows. Their rows are found however late they commit. */
  openWriters?(): Promise<string[]>;
  /** Spares looking back from reading whole rows: the places in a range, and the rows of that range at some of them. */
  byPlace?: {
    places(range: Range): AsyncIterable<Place[]>;
    rowsAt(places: Place[], range: Range): AsyncIterable<Row[]>;
  };
  /** A chunk's bytes, for the source's `decode`. Default: the rows are records, and become JSON Lines. */
  encode?(rows: Row[]): Uint8Array;
}

export interface ReadSettings {
  /** If it is set, a run reads on from where the last finished run ended. */
  onlyNewBy?: unknown;
  /** In milliseconds. */
  lookBack?: number;
  limit?: number | undefined;
}

/** Places are JSON text here, which keeps every digit. */
type Position = {
  source: string;
  /** The last row's place, or null before the first. */
  place: string | null;
  /** How many this run has read. */
  count: number;
  /** The place at which the table ended when the run began. */
  end?: string;
  /** With `onlyNewBy`: what was read shortly before `place`. */
  window?: Window;
  /** The long transactions that were open at `end`. Their rows may sort before it. */
  writers?: string[];
};

const parsed = (place: string | null | undefined): Place | undefined =>
  place ? (decodeValue(place) as Place) : undefined;

const jsonLines = (rows: unknown[]): Uint8Array => Buffer.from(rows.map((row) => `${recordText(row)}\n`).join(''));

async function longWriters<Row>({ openWriters }: OrderedRows<Row>): Promise<string[]> {
  let writers = (await openWriters?.()) ?? [];
  for (let check = 0; check < WRITER_CHECKS.count && writers.length > 0; check++) {
    await sleep(WRITER_CHECKS.everyMs);
    const open = await openWriters?.();
    writers = writers.filter((id) => open?.includes(id));
  }
  return writers;
}

async function startOf<Row>(rows: OrderedRows<Row>, isOnlyNew: boolean, context: SourceContext): Promise<Position> {
  const { source, whyNotResumable = rows.placeOf ? undefined : 'its rows have no order' } = rows;
  const resumed = context.position as Position | undefined;
  if (resumed) {
    if (!whyNotResumable && resumed.source === source) return resumed;
    const reason = whyNotResumable ?? 'what it reads or its order has changed';
    const message = `The query of ${rows.name} was interrupted after ${resumed.count} records and cannot go on: ${reason}. Start the run over, with --fresh on the command line.`;
    throw new Fault('cannot_resume', message);
  }
  const previous = context.previousPosition as Position | undefined;
  const { place = null, window } = isOnlyNew && previous?.source === source ? previous : {};
  const end = await rows.lastPlace?.();
  const writers = isOnlyNew ? await longWriters(rows) : [];
  return {
    source,
    place,
    count: 0,
    ...(window && { window }),
    ...(end && { end: stringify(end) }),
    ...(writers.length > 0 && { writers }),
  };
}

async function* pagesWithUnread<Row>(
  rows: OrderedRows<Row>,
  range: Range,
  isUnread: (place: Place) => boolean,
): AsyncIterable<Row[]> {
  if (!rows.byPlace) return yield* rows.pages(range);
  for await (const places of rows.byPlace.places(range)) {
    const unread = places.filter(isUnread);
    if (unread.length > 0) yield* rows.byPlace.rowsAt(unread, range);
  }
}

/** The rows that sort before `end` but were not there when that was read. */
async function* latePages<Row>(rows: OrderedRows<Row>, { known, window }: LookBack, end: string): AsyncIterable<Row[]> {
  const placeOf = (row: Row): string => stringify(rows.placeOf?.(row));
  const range = { after: parsed(window.floor), upTo: parsed(end) };
  // A row may move to another place meanwhile, and be met there too.
  const taken = new Set<string>();
  for await (const page of pagesWithUnread(rows, range, (place) => !known.has(stringify(place)))) {
    const late = page.filter((row) => !known.has(placeOf(row)) && !taken.has(placeOf(row)));
    for (const row of late) taken.add(placeOf(row));
    if (late.length > 0) yield late;
  }
}

/** A source's `read`. It resumes behind the last committed row, and with `onlyNewBy` emits each row in one run only. */
export async function* readInOrder<Row>(
  { onlyNewBy, lookBack: span = 300_000, limit }: ReadSettings,
  context: SourceContext,
  rows: OrderedRows<Row>,
): AsyncIterable<Chunk> {
  const { placeOf, encode = jsonLines } = rows;
  const start = await startOf(rows, Boolean(onlyNewBy), context);
  let position = start;
  const left = (): number | undefined => limit && limit - position.count;
  if ((left() ?? 1) <= 0) return;
  const previous = context.previousPosition as Position | undefined;
  const lookBack = onlyNewBy ? await LookBack.load(context.state, span, start, previous?.window) : undefined;
  const chunkOf = (page: Row[], place: string | null, mayForget = false): Chunk => {
    if (placeOf && place !== null) {
      lookBack?.add(
        page.map((row) => stringify(placeOf(row))),
        place,
      );
      if (mayForget) lookBack?.forgetBehind(place);
    }
    position = {
      ...position,
      place,
      count: position.count + page.length,
      ...(lookBack && { window: lookBack.window }),
    };
    return { bytes: encode(page), position };
  };

  if (lookBack && start.place !== null) {
    for await (const late of latePages(rows, lookBack, start.place)) {
      yield chunkOf(late.slice(0, left()), start.place);
      if (left() === 0) return;
    }
    // What earlier runs have kept for their open transactions can go, once those have ended.
    if (!start.writers?.some((id) => previous?.writers?.includes(id))) lookBack.forgetBehind(start.place);
  }
  for await (const given of rows.pages({ after: parsed(start.place), upTo: parsed(start.end), limit: left() })) {
    const page = given.slice(0, left());
    if (page.length > 0) yield chunkOf(page, placeOf ? stringify(placeOf(page.at(-1) as Row)) : null, !start.writers);
    if (left() === 0) return;
  }
  // A run that finds nothing new must still hand its place on to the next.
  if (lookBack && (position === start || position.window !== lookBack.window))
    yield { bytes: Buffer.alloc(0), position: { ...position, window: lookBack.window } };
}
