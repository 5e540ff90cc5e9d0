import { isWrittenNumber, readDate } from '@millrace/records';

// Text that stands for a number or a time, as every cell of a CSV file may.

/** With a leading zero it is a code, such as a postcode. */
export const NUMBER_AS_TEXT = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const LONGEST_DATE = 60;

/** ISO 8601 text, taken apart. What it leaves out is empty. */
export interface IsoTime {
  day: string;
  separator: string;
  clock: string;
  /** With its point. */
  fraction: string;
  zone: string;
  /** Since 1970. A time with no zone counts as UTC. */
  seconds: number;
}

export function readIsoTime(text: string): IsoTime | undefined {
  const parts = text[4] === '-' && ISO_TIME.exec(text);
  if (!parts) return undefined;
  const [, day = '', separator = '', clock = '', fraction = '', zone = ''] = parts;
  const seconds = Date.parse(`${day}T${clock || '00:00'}${zone.length === 3 ? `${zone}:00` : zone || 'Z'}`) / 1000;
  // Date.parse takes 30 February for a day in March.
  const isReal = !Number.isNaN(seconds) && (day.slice(8) < '29' || new Date(day).toISOString().startsWith(day));
  return isReal ? { day, separator, clock, fraction, zone, seconds } : undefined;
}

/** What people mean by text such as `4,50` or `12/01/2027`, whose alphabetical order is not that of its meaning. */
export function writtenKind(text: string): 'number' | 'date' | undefined {
  if (text.length > LONGEST_DATE || !/\d/.test(text) || /^\d+$/.test(text)) return undefined;
  if (isWrittenNumber(text)) return 'number';
  // With a short year and no slash, it may as well be a version or a code.
  return /\d{4}|\/.*\//.test(text) && readDate(text).length > 0 ? 'date' : undefined;
}
