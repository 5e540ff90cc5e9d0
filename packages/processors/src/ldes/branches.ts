import { iri, isAbsoluteIri, isBlank, isIri, type Quad, type Term, textOf } from '@millrace/records/rdf';
import { digest } from '@millrace/sdk/kit/values/value-key';
import { segmentOf } from './bucket-ids.ts';
import { PERIODS } from './periods.ts';
import { bare, type Described, valuesAt } from './sds/described.ts';
import type { Relation } from './sds/message.ts';
import { TREE } from './sds/terms.ts';
import { dateTime } from './sds/time.ts';

/** One level of the way from the root to a member's pages. */
export interface Branch {
  segment: string;
  relations: Omit<Relation, 'to'>[];
}

const LONGEST_SEGMENT = 200;

/** A value's own text, unless values of another kind could have the same text. */
function segmentFor(value: Term): string {
  const segment = segmentOf(textOf(value));
  const isPlain = isIri(value) || (value.endsWith('"') && !isAbsoluteIri(textOf(value)));
  if (isPlain && segment.length <= LONGEST_SEGMENT) return segment;
  return `~${digest(value).slice(0, 8)}-${segmentOf(textOf(value).slice(0, 20))}`;
}

/** A way for each value. A member with none still gets a bucket. */
export function byValue(member: string, quads: Quad[], path: Described): Branch[][] {
  const values = valuesAt(path, quads, iri(member)).filter((value) => !isBlank(value));
  if (values.length === 0) return [[{ segment: '~none', relations: [{ type: TREE.Relation }] }]];
  return values.map((value) => [
    { segment: segmentFor(value), relations: [{ type: TREE.EqualToRelation, path, value: bare(value) }] },
  ]);
}

export function byPeriod(instant: number, smallest: (typeof PERIODS)[number], path: Described): Branch[] {
  const date = new Date(Math.floor(instant));
  const parts = [date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate(), date.getUTCHours()];
  const startOf = ([year = 0, month = 1, day = 1, hour = 0]: number[]): Described => {
    const start = new Date(0);
    start.setUTCFullYear(year, month - 1, day);
    return bare(dateTime(start.setUTCHours(hour)));
  };
  return parts.slice(0, PERIODS.indexOf(smallest) + 1).map((part, level) => ({
    segment: String(part).padStart(2, '0'),
    relations: [
      { type: TREE.GreaterThanOrEqualToRelation, path, value: startOf([...parts.slice(0, level), part]) },
      { type: TREE.LessThanRelation, path, value: startOf([...parts.slice(0, level), part + 1]) },
    ],
  }));
}
