import { getIn, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { type Field, placeOf, type RecordPath, type Records } from '@millrace/records/languages';

type Place = readonly string[];
type Item = [place: Place, value: Value | undefined];

/** One lookup that a record needs. */
export interface Question {
  key: (Value | undefined)[];
  /** Where the answer goes. */
  places: Place[];
  /** Where the key was found. */
  keyPlaces: Place[];
}

export interface Asking {
  keys: RecordPath[];
  rootPath: RecordPath | undefined;
  resultPath: RecordPath | undefined;
  inPlace: boolean;
}

/** A list stands for its items. */
function itemsOf(fields: Field[]): Item[] {
  return fields.flatMap((field): Item[] => {
    const [place, { value }] = [placeOf(field), field];
    if (!Array.isArray(value)) return [[place, value]];
    return value.map((item, at) => [[...place, `${at}`], item]);
  });
}

/** A part of a record, for paths to start at. */
function partOf(batch: StepBatch, part: Value): Records {
  return {
    get: (_, path) => getIn(part, path),
    record: () => part as ValueObject,
    attribute: (index, name) => batch.attribute(index, name),
    attributesOf: (index) => batch.attributesOf(index),
  };
}

/** The lookups that a record needs, or undefined if it has nothing to look up and so cannot match. */
export function questionsOf(batch: StepBatch, index: number, asking: Asking): Question[] | undefined {
  const { keys, rootPath, resultPath, inPlace } = asking;
  const parts = rootPath
    ? itemsOf(rootPath.select(batch, index)).map(([place, part]) => ({ place, records: partOf(batch, part ?? null) }))
    : [{ place: [], records: batch }];
  if (parts.length === 0) return undefined;
  return parts.flatMap(({ place: root, records }): Question[] => {
    const placesOf = (path: RecordPath): Place[] =>
      path.kind === 'place' ? path.places(records, index).map((place) => [...root, ...place]) : [];
    if (!inPlace) {
      const key = keys.map((path) => path.value(records, index));
      return [{ key, places: resultPath ? placesOf(resultPath) : [root], keyPlaces: keys.flatMap(placesOf) }];
    }
    const selected = itemsOf((keys[0] as RecordPath).select(records, index));
    const present = selected.filter(([, value]) => value != null);
    // Nulls are skipped, but with nothing else they are a miss.
    return (present.length > 0 ? present : selected).map(([place, value]) => ({
      key: [value],
      places: [[...root, ...place]],
      keyPlaces: [],
    }));
  });
}
