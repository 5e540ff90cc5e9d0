const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const relative = new Intl.RelativeTimeFormat('en');
const dateTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** 1,234,567 */
export function formatCount(count: number): string {
  return whole.format(count);
}

/** 980, 9.8k, 1.23M */
export function formatCompact(count: number): string {
  return compact.format(count).replace('K', 'k');
}

/** 0.5/s, 1.2k/s */
export function formatRate(perSecond: number): string {
  return `${formatCompact(Number(perSecond.toFixed(perSecond < 10 ? 1 : 0)))}/s`;
}

/** 1 record, 1,200 records */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

const DURATIONS = [
  [86_400_000, 'd', 'day'],
  [3_600_000, 'h', 'hour'],
  [60_000, 'min', 'minute'],
  [1000, 's', 'second'],
] as const;

/** 12 µs, 4 ms, 1.5 s, 3 min */
export function formatDuration(ms: number): string {
  if (ms < 0.001) return '<1 µs';
  const [size, unit] = DURATIONS.find(([size]) => ms >= size) ?? (ms >= 1 ? [1, 'ms'] : [0.001, 'µs']);
  return `${rough.format(ms / size)} ${unit}`;
}

/** just now, 5 minutes ago, in 2 hours */
export function formatAgo(time: string | number, now = Date.now()): string {
  const ahead = new Date(time).getTime() - now;
  if (ahead > -5000 && ahead < 1000) return 'just now';
  const [size, , unit] = DURATIONS.find(([size]) => Math.abs(ahead) >= size) ?? DURATIONS[3];
  return relative.format(Math.trunc(ahead / size), unit);
}

/** The date and time in the reader's zone and spelling. */
export function formatTime(time: string | number): string {
  return dateTime.format(new Date(time));
}

/** a, b, and c */
export const formatList = (items: string[]): string => new Intl.ListFormat('en').format(items);

export const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);
