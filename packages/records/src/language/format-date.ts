import { type DatePart, datePatternOf, dayStart, MONTHS, WEEKDAYS } from './date-pattern.ts';
import type { Instant } from './instant.ts';
import { DAY, zoneOf } from './zone.ts';

const digits = (number: number, count: number): string =>
  (number < 0 ? '-' : '') + String(Math.abs(number)).padStart(count, '0');

const named = (name = '', count: number): string => (count === 4 ? name : name.slice(0, count === 5 ? 1 : 3));

const dayOfYear = (clock: Date): number =>
  Math.floor((clock.getTime() - dayStart(clock.getUTCFullYear(), 0, 1)) / DAY) + 1;

/** A US week starts on Sunday, and belongs to the year of its Saturday. */
const saturdayOf = (clock: Date): Date => new Date(clock.getTime() + (6 - clock.getUTCDay()) * DAY);

const NUMBERS: Record<string, (clock: Date) => number> = {
  y: (clock) => clock.getUTCFullYear(),
  u: (clock) => clock.getUTCFullYear(),
  Y: (clock) => saturdayOf(clock).getUTCFullYear(),
  Q: (clock) => Math.floor(clock.getUTCMonth() / 3) + 1,
  M: (clock) => clock.getUTCMonth() + 1,
  w: (clock) => Math.ceil(dayOfYear(saturdayOf(clock)) / 7),
  W: (clock) => Math.ceil((clock.getUTCDate() + 6 - clock.getUTCDay()) / 7),
  d: (clock) => clock.getUTCDate(),
  D: dayOfYear,
  F: (clock) => Math.ceil(clock.getUTCDate() / 7),
  e: (clock) => clock.getUTCDay() + 1,
  H: (clock) => clock.getUTCHours(),
  k: (clock) => clock.getUTCHours() || 24,
  K: (clock) => clock.getUTCHours() % 12,
  h: (clock) => clock.getUTCHours() % 12 || 12,
  m: (clock) => clock.getUTCMinutes(),
  s: (clock) => clock.getUTCSeconds(),
  A: (clock) => ((clock.getTime() % DAY) + DAY) % DAY,
};

function offsetText(letter: string, count: number, offset: number): string {
  const total = Math.floor(Math.abs(offset) / 60_000);
  const [sign, hours, minutes] = [offset < 0 ? '-' : '+', digits(Math.floor(total / 60), 2), digits(total % 60, 2)];
  if (letter === 'O' || (letter === 'Z' && count === 4)) {
    if (offset === 0) return 'GMT';
    return count === 4
      ? `GMT${sign}${hours}:${minutes}`
      : `GMT${sign}${Number(hours)}${total % 60 ? `:${minutes}` : ''}`;
  }
  if (offset === 0 && (letter === 'X' || (letter === 'Z' && count === 5))) return 'Z';
  if (letter !== 'Z' && count === 1 && total % 60 === 0) return sign + hours;
  return sign + hours + (count === 5 || (letter !== 'Z' && count === 3) ? ':' : '') + minutes;
}

export function formatDate(instant: Instant, pattern: string, zoneId: string): string {
  const zone = zoneOf(zoneId);
  const offset = zone.offsetAt(instant.milliseconds);
  const clock = new Date(instant.milliseconds + offset);
  const nanoseconds = clock.getUTCMilliseconds() * 1e6 + instant.nanoseconds;

  const write = (part: DatePart): string => {
    if (typeof part === 'string') return part;
    if (Array.isArray(part)) return part.map(write).join('');
    const { letter, count } = part;
    if (letter === 'M' && count > 2) return named(MONTHS[clock.getUTCMonth()], count);
    if (letter === 'E' || (letter === 'e' && count > 2)) return named(WEEKDAYS[clock.getUTCDay()], count);
    const number = NUMBERS[letter]?.(clock);
    if (letter === 'Q' && count > 2) return `Q${number}`;
    if (number !== undefined) return digits(count === 2 && 'yuY'.includes(letter) ? number % 100 : number, count);
    if (letter === 'S') return digits(nanoseconds, 9).padEnd(count, '0').slice(0, count);
    if (letter === 'n') return digits(nanoseconds, count);
    if (letter === 'a') return clock.getUTCHours() < 12 ? 'AM' : 'PM';
    if (letter === 'G') return clock.getUTCFullYear() > 0 ? 'AD' : 'BC';
    if (letter === 'V') return zone.id;
    if (letter === 'z') return zone.nameAt(instant.milliseconds, count < 4 ? 'short' : 'long');
    return offsetText(letter, count, offset);
  };
  return write(datePatternOf(pattern));
}
