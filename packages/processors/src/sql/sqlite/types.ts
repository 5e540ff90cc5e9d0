import type { ColumnType, Kind } from '../dialect.ts';

/** A declared type is only a hint in SQLite. The first that matches counts. */
const KINDS: [RegExp, Kind][] = [
  [/^bool/i, 'boolean'],
  [/^(decimal|numeric)/i, 'decimal'],
  [/^json/i, 'json'],
  [/^uuid/i, 'uuid'],
  [/^timestamp(tz| with time)/i, 'instant'],
  [/int/i, 'integer'],
  [/char|clob|text/i, 'text'],
  [/real|floa|doub/i, 'float'],
];

/** A decimal has a `precision` if SQLite keeps it as a float, and none if its type's name makes it text. */
export function typeOf(declared: string): ColumnType {
  const kind = KINDS.find(([names]) => names.test(declared))?.[1] ?? 'any';
  if (kind !== 'decimal' || /text/i.test(declared)) return { kind };
  const [, scale] = /,\s*(\d+)/.exec(declared) ?? [];
  return { kind, precision: 53, ...(scale && { scale: Number(scale) }) };
}
