import { fromWallClock } from '../convert/date-text.ts';
import { dateMilliseconds, quote } from '../typed.ts';
import { type DatePart, datePatternOf, dayStart, MONTHS, WEEKDAYS } from './date-pattern.ts';
import { Instant } from './instant.ts';
import { memo } from './memo.ts';
import { numericOf, toWhole } from './numbers.ts';
import { Refusal } from './refusal.ts';
import type { Item } from './text.ts';
import { DAY, type Zone, zoneOf } from './zone.ts';

type Fields = Partial<Record<string, string>>;

const names = (all: string[]): RegExp => new RegExp([...all, ...all.map((it) => it.slice(0, 3))].join('|'), 'iy');
const MONTH_NAME = names(MONTHS);
const WEEKDAY_NAME = names(WEEKDAYS);
const OFFSET = /Z|(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?|GMT|UTC/iy;
const ZONE_NAME = /(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?|[a-z]+(?:\/[\w+-]+){0,2}/iy;
const digitRun = memo((width: string) => new RegExp(`\\d{${width}}`, 'y'));

function wordsOf({ letter, count }: { letter: string; count: number }): RegExp | undefined {
  if (letter === 'M' && count > 2) return MONTH_NAME;
  if (letter === 'E' || (letter === 'e' && count > 2)) return WEEKDAY_NAME;
  if (letter === 'Q' && count > 2) return /Q[1-4]/iy;
  if (letter === 'a') return /[AP]M/iy;
  if (letter === 'G') return /AD/iy;
  if ('zV'.includes(letter)) return ZONE_NAME;
  return 'OXxZ'.includes(letter) ? OFFSET : undefined;
}

const isNumeric = (part: DatePart | undefined): boolean =>
  typeof part === 'object' && !Array.isArray(part) && !wordsOf(part);

/** Where the parts end in the text, or -1 if they do not fit. */
function readParts(parts: DatePart[], text: string, start: number, fields: Fields): number {
  let at = start;
  for (const [index, part] of parts.entries()) {
    if (typeof part === 'string') {
      if (text.slice(at, at + part.length).toLowerCase() !== part.toLowerCase()) return -1;
      at += part.length;
    } else if (Array.isArray(part)) {
      const optional: Fields = {};
      const end = readParts(part, text, at, optional);
      if (end >= 0) Object.assign(fields, optional);
      at = Math.max(at, end);
    } else {
      // Only their widths tell numbers apart that have nothing between them.
      const isPacked = isNumeric(parts[index + 1]) || (isNumeric(parts[index - 1]) && part.count > 1);
      const pattern = wordsOf(part) ?? digitRun(isPacked ? String(part.count) : '1,9');
      // Logs and tables pad a short number with spaces, as in `Mar  3`.
      while (text[at] === ' ' && text[at - 1] === ' ') at++;
      pattern.lastIndex = at;
      const found = pattern.exec(text)?.[0];
      if (found === undefined) return -1;
      const isYear = 'yuY'.includes(part.letter);
      // 24 in the place of yyyy is never meant as the year 24.
      if (isYear && part.count >= 4 && found.length < 4) return -1;
      if (isYear) fields.y = part.count === 2 && found.length === 2 ? `20${found}` : found;
      else fields['VOXxZ'.includes(part.letter) ? 'z' : part.letter] = found;
      at += found.length;
    }
  }
  return at;
}

/** The text fits its pattern, and yet does not say which day it means. */
export class IncompleteDate extends Refusal {}

/** What is missing, if anything. A time alone is on 1 January 1970, and a year or a month alone is its first day. */
function gapIn({ y, M, d, D, Q, w, W, F }: Fields): string | undefined {
  if (!y && (M ?? d ?? D ?? Q ?? w)) return "year. Put one before it, as in prepend('2025 '), and yyyy in the pattern";
  if (d && !M && !D) return 'month. Put one in the text and in the pattern';
  return (W ?? F) && !d && !D ? 'day of the month. Put one in the text, and d in the pattern' : undefined;
}

/** As they are written, weeks start on Sunday, and the first is the one with 1 January. */
function midnightInWeek(year: number, week: number, { E, e = E }: Fields): number | undefined {
  const named = (name: string): number => WEEKDAYS.findIndex((it) => it.toLowerCase().startsWith(name.toLowerCase()));
  const weekday = e === undefined ? 0 : /\d/.test(e) ? Number(e) - 1 : named(e);
  const firstWeekOf = (of: number): number => dayStart(of, 0, 1 - new Date(dayStart(of, 0, 1)).getUTCDay());
  const day = firstWeekOf(year) + (7 * (week - 1) + weekday) * DAY;
  return week >= 1 && weekday >= 0 && weekday < 7 && day < firstWeekOf(year + 1) ? day : undefined;
}

function midnightOf(fields: Fields): number | undefined {
  const { y = '1970', Q = '1', M = String(3 * Number(Q.replace(/q/i, '')) - 2), d = '1', D, w } = fields;
  if (w && !fields.d && !D) return midnightInWeek(Number(y), Number(w), fields);
  const month = /\d/.test(M) ? Number(M) - 1 : MONTHS.findIndex((it) => it.toLowerCase().startsWith(M.toLowerCase()));
  const date = new Date(D ? dayStart(Number(y), 0, Number(D)) : dayStart(Number(y), month, Number(d)));
  const exists = date.getUTCFullYear() === Number(y) && (D !== undefined || date.getUTCMonth() === month);
  return exists ? date.getTime() : undefined;
}

function sinceMidnight({ H, k, h, K, a, m = '0', s = '0', A }: Fields): number | undefined {
  const half = Number(h ?? K ?? 0);
  const ofHalf = a ? (half % 12) + (/p/i.test(a) ? 12 : 0) : half;
  const hour = Number(H ?? (k === '24' ? 0 : k) ?? ofHalf);
  const time = A ? Number(A) : ((hour * 60 + Number(m)) * 60 + Number(s)) * 1000;
  return time > DAY || (a && half > 12) || Number(m) > 59 || Number(s) > 59 ? undefined : time;
}

function namedZone(name: string): Zone | undefined {
  try {
    return zoneOf(name);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Undefined if the text does not fit the pattern or names no real day. The text's zone and year beat those given. */
export function parseDate(written: string, pattern: string, zoneId: string, year?: string): Instant | undefined {
  const text = written.trim();
  const fields: Fields = { y: year };
  if (readParts(datePatternOf(pattern), text, 0, fields) !== text.length) return undefined;
  const gap = year === undefined && gapIn(fields);
  if (gap) throw new IncompleteDate(`${quote(text)} has no ${gap}.`);
  const [day, time] = [midnightOf(fields), sinceMidnight(fields)];
  const zone = fields.z ? namedZone(fields.z) : zoneOf(zoneId);
  if (day === undefined || time === undefined || !zone) return undefined;
  const nanoseconds = Number(fields.n ?? fields.S?.padEnd(9, '0').slice(0, 9) ?? 0);
  return new Instant(fromWallClock(day + time, zone.offsetAt) + Math.floor(nanoseconds / 1e6), nanoseconds % 1e6);
}

const USUAL_PATTERNS = [
  "yyyy-MM-dd[['T'][ ]HH:mm[:ss[.S]][X]]",
  'yyyy/MM/dd[ HH:mm[:ss[.S]]]',
  '[EEE, ]d MMM yyyy HH:mm[:ss] z',
  'EEE MMM d HH:mm:ss z yyyy',
];

/** A date, milliseconds since 1970, or text in ISO 8601 or as HTTP and Java write dates. */
export function instantOf(item: Item, zoneId = ''): Instant | undefined {
  if (item instanceof Instant) return item;
  if (typeof item === 'string' && !/^\s*-?\d+\s*$/.test(item)) {
    const quick = item.endsWith('Z') ? dateMilliseconds(item) : undefined;
    if (quick !== undefined) return new Instant(quick);
    return USUAL_PATTERNS.reduce<Instant | undefined>((found, it) => found ?? parseDate(item, it, zoneId), undefined);
  }
  const milliseconds = toWhole(numericOf(item));
  return milliseconds === undefined ? undefined : new Instant(Number(milliseconds));
}
