export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

const DAY = 86_400_000;
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /;
const CLOCK =
  /(?:t|,? (?:at )?)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?|(?= ?[ap]\.?m))(?: ?([ap])\.?m\.?)? ?(z|utc|gmt)?(?:([+-])(\d\d?)(?::?([0-5]\d))?)?(?: \([^()]*\))?$/;
const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:t?(\d\d)(\d\d)(\d\d)(z|[+-]\d{4})?)?$/;

interface Clock {
  sinceMidnight: number;
  /** Absent if the text names no zone. */
  offset?: number;
}

function readClock([, hours, minutes = '0', seconds = '0', fraction = '', half, utc, sign, ...offset]: string[]):
  | Clock
  | undefined {
  const hour = half ? (Number(hours) % 12) + (half === 'p' ? 12 : 0) : Number(hours);
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59) return undefined;
  const sinceMidnight =
    ((hour * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + Number(fraction.padEnd(3, '0').slice(0, 3));
  if (!sign) return { sinceMidnight, offset: utc ? 0 : undefined };
  const offsetMinutes = Number(offset[0]) * 60 + Number(offset[1] ?? 0);
  if (offsetMinutes > 18 * 60) return undefined;
  return { sinceMidnight, offset: (sign === '-' ? -60_000 : 60_000) * offsetMinutes };
}

function midnight(parts: string[], order: DateOrder): number | undefined {
  const [day = '', month = '', year = ''] = [...'dmy'].map((part) => parts[order.indexOf(part)]);
  if (!/^\d\d?$/.test(day) || !/^(\d\d){1,2}$/.test(year)) return undefined;
  const isNamed = /^[a-z]{3,}$/.test(month);
  const monthIndex = isNamed ? MONTHS.findIndex((name) => name.startsWith(month)) : Number(month) - 1;
  // Two-digit years are read as POSIX does.
  const century = year.length === 4 ? 0 : Number(year) < 69 ? 2000 : 1900;
  const date = new Date(0);
  date.setUTCFullYear(century + Number(year), monthIndex, Number(day));
  return date.getUTCMonth() === monthIndex && month.length <= (isNamed ? 9 : 2) ? date.getTime() : undefined;
}

function possibleOrders(text: string, parts: string[], order: DateOrder | undefined): readonly DateOrder[] {
  if (/^\d{4}/.test(text)) return ['ymd'];
  if (/^[a-z]/.test(text)) return ['mdy'];
  if (/[a-z]/.test(parts[1] ?? '')) return order === 'ymd' && parts[2]?.length === 2 ? ['ymd'] : ['dmy'];
  if (order) return [order];
  // Those who write dots put the day first.
  return text.includes('.') ? ['dmy'] : DATE_ORDERS;
}

const zoneFormats = new Map<string, Intl.DateTimeFormat>();

/** Throws a RangeError if the zone is unknown. */
export function zoneOffset(timeZone: string, time: number): number {
  const format =
    zoneFormats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  zoneFormats.set(timeZone, format);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+−-])(\d+):(\d+):?(\d+)?/.exec(format.format(time)) ?? [];
  return (sign === '+' ? 1000 : -1000) * ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds));
}

/** A time that the clocks showed twice is the first; one that they skipped moves forward. */
export function fromWallClock(wallClock: number, offsetAt: (time: number) => number): number {
  const before = offsetAt(wallClock - DAY);
  const after = offsetAt(wallClock + DAY);
  const fits = (offset: number): boolean => offsetAt(wallClock - offset) === offset;
  return wallClock - (before === after || fits(before) || !fits(after) ? before : after);
}

/** Every instant that the text can mean, in milliseconds since 1970: none, one, or several if it is ambiguous. */
export function readDate(written: string, order?: DateOrder, timeZone?: string): number[] {
  // Digits that no spreadsheet or calendar writes are Unix times, between the years 1973 and 2286.
  if (/^\d{9,10}$/.test(written)) return [Number(written) * 1000];
  if (/^\d{13}$/.test(written)) return [Number(written)];

  const text = written
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(WEEKDAY, '')
    .replace(COMPACT, (_, y, m, d, h, min, s, zone = '') => `${y}-${m}-${d}${h ? `t${h}:${min}:${s}${zone}` : ''}`);
  const time = CLOCK.exec(text);
  const clock = time ? readClock(time) : { sinceMidnight: 0 };
  const date = text.slice(0, time?.index).replace(/(?<=\d)(st|nd|rd|th)\b( of)?/, '');
  const parts = date.replace(/[.日]$/, '').split(/[-/., 年月]+/);
  if (!clock || parts.length !== 3) return [];

  const days = new Set(possibleOrders(date, parts, order).flatMap((each) => midnight(parts, each) ?? []));
  return Array.from(days, (day) => {
    const wallClock = day + clock.sinceMidnight;
    return clock.offset === undefined && timeZone
      ? fromWallClock(wallClock, (time) => zoneOffset(timeZone, time))
      : wallClock - (clock.offset ?? 0);
  });
}
