import { fromWallClock } from '../../convert/date-text.ts';
import { dayStart } from '../../language/date-pattern.ts';
import { formatDate } from '../../language/format-date.ts';
import { Instant } from '../../language/instant.ts';
import { fromNumeric, storable } from '../../language/numbers.ts';
import { instantOf, parseDate } from '../../language/parse-date.ts';
import { Refusal } from '../../language/refusal.ts';
import { type Item, isBlank, textOf } from '../../language/text.ts';
import { DAY, zoneOf } from '../../language/zone.ts';
import { quote } from '../../typed.ts';
import { type ExpressionFunction, eager, test } from './define.ts';

function required(item: Item, zone?: Item): Instant {
  const instant = instantOf(item, textOf(zone));
  if (instant) return instant;
  throw new Refusal(`${quote(storable(item))} is not a date. Read it with a pattern first: toDate('dd/MM/yyyy').`);
}

function toDate(subject: Item, pattern?: Item, zone?: Item): Item {
  if (isBlank(subject)) return null;
  if (pattern == null || subject instanceof Instant) return required(subject, zone);
  const parsed = parseDate(textOf(subject), textOf(pattern), textOf(zone));
  if (parsed || typeof subject !== 'string') return parsed ?? required(subject);
  throw new Refusal(`${quote(subject)} is not a date in the pattern ${textOf(pattern)}.`);
}

/** Null and blank text give null. */
function ofDate(signature: string, help: string, run: (date: Instant, ...given: Item[]) => Item): ExpressionFunction {
  // Where there is a second argument it is the zone, which text that names none is in too.
  return eager(signature, help, (it, ...given) => (isBlank(it) ? null : run(required(it, given[1]), ...given)));
}

type Duration = { nanoseconds: bigint } | { months: number; days: number };

const NANOSECONDS = { nano: 1, micro: 1e3, milli: 1e6, second: 1e9, minute: 60e9, hour: 3600e9 };
const DURATION = /^([+-]?\d{1,18}) *(?:(nano|micro|milli)(?:second)?|(second|minute|hour|day|week|month|year))s?$/;

export function durationOf(text: string, sign = 1): Duration {
  const [, digits, small, unit = small] = DURATION.exec(text.trim().toLowerCase()) ?? [];
  if (!digits) throw new Refusal(`${quote(text)} is not a duration such as 90 seconds, 3 days or 1 month.`);
  const each = NANOSECONDS[unit as 'hour'];
  if (each) return { nanoseconds: BigInt(digits) * BigInt(each * sign) };
  const count = Number(digits) * sign;
  if (unit === 'day' || unit === 'week') return { months: 0, days: unit === 'day' ? count : 7 * count };
  return { months: unit === 'month' ? count : 12 * count, days: 0 };
}

/** Days and longer keep the time on the zone's clocks. A day that the new month lacks becomes its last. */
function shifted(date: Instant, duration: Duration, zoneId: string): Instant {
  if ('nanoseconds' in duration) return Instant.ofNanoseconds(date.toNanoseconds() + duration.nanoseconds);
  const { offsetAt } = zoneOf(zoneId);
  const clock = new Date(date.milliseconds + offsetAt(date.milliseconds));
  const [year, month] = [clock.getUTCFullYear(), clock.getUTCMonth() + duration.months];
  const lastDay = new Date(dayStart(year, month + 1, 0)).getUTCDate();
  clock.setUTCFullYear(year, month, Math.min(clock.getUTCDate(), lastDay));
  const wallClock = new Instant(clock.getTime() + duration.days * DAY);
  return new Instant(fromWallClock(wallClock.milliseconds, offsetAt), date.nanoseconds);
}

const shift = (name: string, sign: number, help: string): ExpressionFunction =>
  ofDate(`${name}(duration, zone?)`, help, (date, by, zone) =>
    shifted(date, durationOf(textOf(by), sign), textOf(zone)),
  );

const format = (date: Instant, pattern: Item, zone?: Item): string => formatDate(date, textOf(pattern), textOf(zone));

/** In which a month and day with no year are valid, if they ever are. */
const LEAP_YEAR = '2000';

function isValid(read: () => Instant | undefined): boolean {
  try {
    return read() !== undefined;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

export const dates: ExpressionFunction[] = [
  eager('toDate(pattern?, zone?)', 'Reads a date. With no pattern: ISO 8601, or milliseconds since 1970.', toDate),
  ofDate('format(pattern, zone?)', 'Writes a date as text.', format),
  eager('toInstant(pattern?, zone?)', 'The same as toDate.', toDate),
  ofDate('formatInstant(pattern, zone?)', 'The same as format.', format),
  ofDate('toMicros()', 'Microseconds since 1970.', (date) => fromNumeric(date.toNanoseconds() / 1000n)),
  ofDate('toNanos()', 'Nanoseconds since 1970.', (date) => fromNumeric(date.toNanoseconds())),
  test('isValidDate(pattern, zone?)', 'Whether it is a real date in the pattern.', (it, pattern, zone) =>
    isValid(() => parseDate(textOf(it), textOf(pattern), textOf(zone), LEAP_YEAR)),
  ),
  test(
    'isValidInstant()',
    'Whether it is a date with a time, or milliseconds since 1970.',
    (it) => !/^\d+-\d+-\d+$/.test(textOf(it).trim()) && isValid(() => instantOf(it)),
  ),
  shift('plusDuration', 1, "Later by a duration such as '3 days' or '1 month'."),
  shift('minusDuration', -1, 'Earlier by a duration.'),
  shift('plusInstantDuration', 1, 'The same as plusDuration.'),
  shift('minusInstantDuration', -1, 'The same as minusDuration.'),
];
