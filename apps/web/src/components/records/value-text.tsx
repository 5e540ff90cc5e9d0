import { plainText, typeOf, type Value, type ValueType } from '@millrace/records';
import { rdfChange, readableRdf } from '@millrace/records/rdf-text';
import type { ReactElement } from 'react';

const TYPE_TAGS: Partial<Record<ValueType, string>> = {
  objectId: 'ObjectId',
  date: 'Date',
  int32: 'Int32',
  int64: 'Int64',
  double: 'Double',
  decimal: 'Decimal',
  binary: 'Binary',
  uuid: 'UUID',
  timestamp: 'Timestamp',
  regex: 'Regex',
  minKey: 'MinKey',
  maxKey: 'MaxKey',
};

/** Text that would pass for something else, or hide its ends, without quotes. */
const NEEDS_QUOTES = /^$|^[\s"[{]|\s$|^(null|true|false|absent|-?\d[\d.e+-]*)$/;
const LINE_LETTERS = 300;
/** A changed value is shown from a little before where it differs, if that is further in than this. */
const SHARED_START = { longest: 16, kept: 6 };
/** Of the font that values are shown in, in pixels. */
export const LETTER_WIDTH = 7.3;

interface Spelling {
  /** Leaves the quotes off text that is plainly text. */
  bare?: boolean;
  /** Does not cut a long value. */
  whole?: boolean;
  /** How many letters to leave out at the start. */
  skip?: number;
}

export function typeTag(value: Value | undefined): string | undefined {
  return value === undefined ? undefined : TYPE_TAGS[typeOf(value)];
}

function oneLine(text: string): string {
  const start = text
    .slice(0, LINE_LETTERS)
    .replace(/\r\n?|\n/g, '↵')
    .replaceAll('\t', '⇥');
  return text.length > LINE_LETTERS ? `${start}…` : start;
}

export function spell(value: Value | undefined, { bare, whole, skip = 0 }: Spelling = {}): string {
  if (value === undefined) return 'absent';
  const full = plainText(value);
  const rdf = readableRdf(value);
  if (rdf) return whole ? rdf : oneLine(rdf.replace(/\n */g, ' '));
  const text = whole ? full : oneLine(skip > 0 ? `…${full.slice(skip)}` : full);
  return typeof value === 'string' && (!bare || NEEDS_QUOTES.test(text)) ? `"${text}"` : text;
}

/** One value, with its type where JSON has none for it. Null, absent and empty each look different. */
export function ValueText({ value, ...spelling }: { value: Value | undefined } & Spelling): ReactElement {
  const tag = typeTag(value);
  return (
    <span className="record-value" data-type={value === undefined ? 'absent' : typeOf(value)}>
      {tag && <span className="record-type">{tag}</span>}
      {spell(value, spelling)}
    </span>
  );
}

/** How much of the start that two long values share can be left out. */
function sharedStart(before: Value | undefined, after: Value | undefined): number {
  if (before === undefined || after === undefined || typeTag(after)) return 0;
  const [old, current] = [plainText(before), plainText(after)];
  let same = 0;
  while (same < old.length && old[same] === current[same]) same++;
  if (old === current || same <= SHARED_START.longest) return 0;
  // Not between the halves of one character.
  const skip = same - SHARED_START.kept;
  return (old.codePointAt(skip - 1) ?? 0) > 0xffff ? skip - 1 : skip;
}

/** The old value struck through, and the new one, each with room of its own. Of RDF, only the statements that went and came. */
export function ValueChange({
  before: old,
  after: current,
  ...given
}: { before?: Value; after?: Value } & Spelling): ReactElement {
  const { before, after } = rdfChange(old, current) ?? { before: old, after: current };
  const spelling = { ...given, skip: sharedStart(before, after) };
  return (
    <span className="record-change" data-whole={given.whole === true}>
      {before !== undefined && (
        <del>
          <ValueText value={before} {...spelling} />
        </del>
      )}
      {before !== undefined && after !== undefined && <span className="muted"> → </span>}
      {after !== undefined && <ValueText value={after} {...spelling} />}
    </span>
  );
}
