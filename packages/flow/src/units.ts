const MILLISECONDS: [RegExp, number][] = [
  [/^(ms|millis(econds?)?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

const BYTES: [RegExp, number][] = [
  [/^(b|bytes?)$/, 1],
  [/^ki?b$/, 2 ** 10],
  [/^mi?b$/, 2 ** 20],
  [/^gi?b$/, 2 ** 30],
  [/^ti?b$/, 2 ** 40],
];

function parseQuantity(text: string, units: [RegExp, number][]): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  if (amount === '0' && unit === '') return 0;
  const factor = units.find(([spelling]) => spelling.test(unit))?.[1];
  return factor === undefined ? undefined : Math.round(Number(amount) * factor);
}

/** "500ms", "1s", "5 min" or "7d" in milliseconds. */
export function parseDuration(text: string): number | undefined {
  return parseQuantity(text, MILLISECONDS);
}

/** "512KB" or "2 GB" in bytes. A kilobyte is 1,024 bytes. */
export function parseSize(text: string): number | undefined {
  return parseQuantity(text, BYTES);
}

export function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export function sizeText(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
}

export function lagText({ amount, unit }: { amount: number; unit: 'bytes' | 'messages' }): string {
  if (amount <= 0) return 'up to date';
  return `${unit === 'bytes' ? sizeText(amount) : `${amount.toLocaleString('en')} ${amount === 1 ? 'message' : unit}`} behind`;
}
