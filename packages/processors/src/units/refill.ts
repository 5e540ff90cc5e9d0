// The Sugarcube preset: how its units are filled in.
import { UNIT } from '@millrace/flow';
import { getIn, isObject, stringify, type Value, type ValueObject } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import {
  contentHashOf,
  dateAt,
  entryHash,
  idOf,
  isHash,
  itemsOf,
  TYPED_LISTS,
  timeOf,
} from '@millrace/sdk/kit/units/sugarcube';

/** What a run stamps on the units that it sees. */
export interface Sighting {
  marker: string;
  startedAt: number;
  /** For a unit that names no source. */
  source: string | undefined;
}

/** A field's new value, or undefined if it stays as it is. */
type Filling = (value: Value | undefined) => Value | undefined;

const textOf = (value: Value | undefined): string | undefined => (value === undefined ? value : stringify(value));
const lacksHash = (entry: Value | undefined): entry is ValueObject =>
  isObject(entry) && !isHash(entry.get(UNIT.idHash));

/** The JSON text of a typed list, if it has to change. */
function filledList(units: Batch, index: number, name: string): string | undefined {
  const list = units.get(index, [name]) ?? null;
  if (list === null) return '[]';
  if (!Array.isArray(list) || !list.some(lacksHash)) return undefined;
  const spans = units.listSpans(index, [name], [UNIT.idHash]);
  if (spans) return spans.rewrite((_, at) => (lacksHash(list[at]) ? `"${entryHash(list[at])}"` : undefined));
  return stringify(list.map((entry) => (lacksHash(entry) ? entry.set(UNIT.idHash, entryHash(entry)) : entry)));
}

function withFetchDate(dates: Value | undefined, startedAt: number): Value | undefined {
  const fetched = getIn(dates, ['fetch']);
  if (fetched instanceof Map && timeOf(fetched) <= startedAt) return undefined;
  return new Map(isObject(dates) ? dates : []).set('fetch', dateAt(Math.min(timeOf(fetched), startedAt)));
}

function withMarker(present: Value | undefined, marker: string): Value | undefined {
  const markers = itemsOf(present ?? []);
  return markers[0] === marker ? undefined : [marker, ...markers.filter((other) => other !== marker)];
}

/** Gives units what they lack, in Sugarcube's order, and the run's marker first among their markers. */
export function refill(batch: StepBatch, { marker, startedAt, source }: Sighting): void {
  const arrived = batch.snapshot();
  const names = batch.fieldNames();
  const setEach = (name: string, textAt: (index: number) => string | undefined): void =>
    batch.each((index) => {
      const text = textAt(index);
      if (text !== undefined) batch.setText(index, name, text);
    });
  const setHash = (name: string, hashOf: (units: Batch, index: number) => string | undefined): void =>
    setEach(name, (index) => {
      const hash = isHash(arrived.get(index, [name])) ? undefined : hashOf(batch, index);
      return hash && `"${hash}"`;
    });
  const fill = (name: string, filling: Filling): void => {
    if (names.includes(name)) setEach(name, (index) => textOf(filling(arrived.get(index, [name]))));
    else batch.setAll([name], filling(undefined) as Value);
  };

  for (const name of TYPED_LISTS) {
    if (names.includes(name)) setEach(name, (index) => filledList(arrived, index, name));
    else batch.setAll([name], []);
  }
  setHash(UNIT.idHash, idOf);
  setHash(UNIT.contentHash, contentHashOf);
  if (source) fill(UNIT.source, (own) => (own ? undefined : source));
  fill(UNIT.dates, (dates) => withFetchDate(dates, startedAt));
  fill(UNIT.markers, (markers) => withMarker(markers, marker));
}
