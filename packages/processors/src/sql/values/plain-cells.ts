// Most values reach their column as they are spelled. These patterns find those that `toCell` would neither refuse
// nor change in meaning, so that they need not be decoded.
import type { DialectName } from '../address.ts';
import type { ColumnType, Content } from '../dialect.ts';

type Shortcut = { plain: RegExp | undefined; content: Content };

/** A pattern that counts further is slow. */
const LONGEST_COUNTED = 1000;
const TEXT = String.raw`"[^"\\]*"`;
const WHOLE = String.raw`(?:0|-?[1-9]\d{0,15})`;
/** A float keeps any fifteen digits. */
const SHORT_FLOAT = String.raw`(?=[-\d.]{1,15}[^\d.])${WHOLE}(?:\.\d+)?`;
const DAY = String.raw`\d{4}-\d\d-\d\d`;
const CLOCK = String.raw`(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d`;
const UUID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';

const fraction = (digits: number): string => (digits > 0 ? String.raw`(?:\.\d{1,${digits}})?` : '');
const typed = (name: string, content: string): string => String.raw`\{"\$${name}":"${content}"\}`;
const shortcut = (spellings: string[], content: Content = 'text'): Shortcut => ({
  plain: spellings.length > 0 ? new RegExp(spellings.join('|'), 'y') : undefined,
  content,
});

function decimals(scale = 16): string[] {
  const number = WHOLE + fraction(Math.min(scale, 16));
  return scale < 0 ? [] : [number, `"${number}"`, typed('numberDecimal', number)];
}

function moments(scale = 6): string[] {
  const kept = Math.min(scale, 3);
  const milliseconds = String.raw`\.\d{${kept}}0{${3 - kept}}`;
  return [`"${DAY}[T ]${CLOCK}${fraction(scale)}Z?"`, typed('date', `${DAY}T${CLOCK}${milliseconds}Z`)];
}

function forServer({ kind, scale, precision, length, isBits }: ColumnType): Shortcut {
  switch (kind) {
    case 'text':
    case 'other':
      return shortcut([length === undefined ? TEXT : TEXT.replace('*', `{0,${Math.min(length, LONGEST_COUNTED)}}`)]);
    case 'integer':
      return shortcut(isBits ? [] : decimals(0));
    case 'decimal':
      return shortcut(decimals(scale));
    case 'float':
      return shortcut(precision === 53 ? [SHORT_FLOAT] : []);
    case 'instant':
    case 'timestamp':
      return shortcut(moments(scale), 'moment');
    case 'date':
      return shortcut([`"${DAY}"`]);
    case 'uuid':
      return shortcut([`"${UUID}"`, typed('uuid', UUID)]);
    default:
      return shortcut(kind === 'boolean' ? ['true', 'false'] : []);
  }
}

function forSqlite({ kind, precision }: ColumnType): Shortcut {
  if (kind === 'float') return shortcut([SHORT_FLOAT], 'float');
  if (kind === 'integer' || precision !== undefined) return shortcut([SHORT_FLOAT], 'number');
  return shortcut(kind === 'json' ? [] : kind === 'decimal' ? decimals() : [TEXT]);
}

export const shortcutFor = (column: ColumnType, dialect: DialectName): Shortcut =>
  dialect === 'sqlite' ? forSqlite(column) : forServer(column);
