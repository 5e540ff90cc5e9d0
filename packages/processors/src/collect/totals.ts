import {
  addDecimals,
  compareDecimals,
  type Decimal,
  dateMilliseconds,
  decimalOf,
  decodeValue,
  ExactNumber,
  type FieldPath,
  formatDecimal,
  isWrittenNumber,
  numberText,
  parseDecimal,
  quote,
  RecordError,
  stringify,
  typeOf,
  type Value,
} from '@millrace/records';
import type { RecordPath } from '@millrace/records/languages';

export const TOTAL_KINDS = ['sum', 'min', 'max'] as const;

export interface Total {
  kind: (typeof TOTAL_KINDS)[number];
  path: RecordPath;
  /** Its field in the collection, such as `sum_price`. */
  name: string;
}

/** A value, with what it is compared or calculated by: a number, an instant or text. */
type Operand =
  | { value: Value; is: 'number'; by: Decimal }
  | { value: Value; is: 'date'; by: number }
  | { value: Value; is: 'text'; by: string };

/** A sum of plain numbers, while a double holds all its digits: `units` times ten to the power of minus `scale`. */
type ShortSum = { is: 'short'; units: number; scale: number };

/** A total so far. A plain number is the lowest or the highest. */
export type Running = Operand | ShortSum | number | undefined;

const NO_SUM: ShortSum = { is: 'short', units: 0, scale: 0 };
const TENS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6];
/** No two numbers of fifteen digits are the same double. */
const MOST_UNITS = 1e15;

/** The names in a path: `/items[*]/price` has `items` and `price`. */
function wordsOf({ simple, source }: RecordPath): readonly string[] {
  return simple ?? source.match(/[\p{L}\p{N}_]+/gu) ?? ['value'];
}

/** Where a collection shows its key: in the same place, unless that is computed or lies in a list. */
export function keyPlaceOf(path: RecordPath): FieldPath {
  const isSamePlace = path.simple?.slice(1).every((step) => !/^\d+$/.test(step));
  return path.simple && isSamePlace ? path.simple : [wordsOf(path).join('_')];
}

export function totalsOf(paths: Record<Total['kind'], RecordPath[]>): Total[] {
  return TOTAL_KINDS.flatMap((kind) =>
    paths[kind].map((path) => ({ kind, path, name: [kind, ...wordsOf(path)].join('_') })),
  );
}

/** Undefined for what totals skip. Text that spells a number is that number, since CSV cells are text. */
function operandOf(value: Value | undefined, { kind, path }: Total): Operand | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  const number =
    typeof value === 'number'
      ? decimalOf(value)
      : parseDecimal(typeof value === 'string' ? value : (numberText(value) ?? ''));
  if (number) return { value, is: 'number', by: number };
  // As text, 4,50 would be higher than 10,00.
  if (kind === 'sum' || (typeof value === 'string' && isWrittenNumber(value))) {
    const advice = typeof value === 'string' ? ' Give the field a type where it is read.' : '';
    const verb = kind === 'sum' ? 'add' : 'compare';
    throw new RecordError('not_a_number', `Cannot ${verb} ${path.source}: ${quote(value)} is not a number.${advice}`);
  }
  if (typeof value === 'string') return { value, is: 'text', by: value };
  const time = value instanceof Map ? dateMilliseconds(value.get('$date')) : undefined;
  if (time !== undefined) return { value, is: 'date', by: time };
  throw new RecordError('not_comparable', `${path.source} is ${quote(value)}, not a number, a date or text.`);
}

/** A total with one more operand. A sum's `value` only tells whether it is a Decimal128. */
function including(total: Operand | undefined, next: Operand | undefined, of: Total): Operand | undefined {
  if (!total || !next) return total ?? next;
  let order: number;
  if (total.is === 'number' && next.is === 'number') {
    if (of.kind === 'sum') {
      const isDecimal = next.value instanceof Map && typeOf(next.value) === 'decimal';
      return { value: isDecimal ? next.value : total.value, is: 'number', by: addDecimals(total.by, next.by) };
    }
    order = compareDecimals(next.by, total.by);
  } else if (total.is === next.is) order = next.by < total.by ? -1 : Number(next.by > total.by);
  else {
    const message = `Cannot compare ${of.path.source}: ${quote(next.value)} is not like the earlier ${quote(total.value)}.`;
    throw new RecordError('not_comparable', message);
  }
  return order === (of.kind === 'min' ? -1 : 1) ? next : total;
}

function asOperand(total: Running, of: Total): Operand | undefined {
  if (typeof total === 'number') return operandOf(total, of);
  if (total?.is !== 'short') return total;
  return { value: 0, is: 'number', by: { units: BigInt(total.units), scale: total.scale } };
}

/** Undefined if the result has too many digits. */
function shortSum(sum: ShortSum, value: number): ShortSum | undefined {
  for (let scale = sum.scale; scale < TENS.length; scale++) {
    const factor = TENS[scale] as number;
    const added = Math.round(value * factor);
    if (added / factor !== value) continue;
    const units = sum.units * (TENS[scale - sum.scale] as number) + added;
    return Math.abs(added) < MOST_UNITS && Math.abs(units) < MOST_UNITS ? { is: 'short', units, scale } : undefined;
  }
  return undefined;
}

/** As `including` with the value's operand, which plain numbers mostly do without. */
export function includingValue(total: Running, value: Value | undefined, of: Total): Running {
  if (value === undefined || value === null) return total;
  if (typeof value === 'number') {
    if (typeof total === 'number') return (of.kind === 'min' ? value < total : value > total) ? value : total;
    const sum = of.kind === 'sum' && (total === undefined || total.is === 'short') && shortSum(total ?? NO_SUM, value);
    if (sum) return sum;
  }
  const next = including(asOperand(total, of), operandOf(value, of), of);
  return of.kind !== 'sum' && typeof next?.value === 'number' ? next.value : next;
}

export function totalValue(running: Running, of: Total): Value {
  const total = asOperand(running, of);
  if (!total) return of.kind === 'sum' ? 0 : null;
  if (of.kind !== 'sum' || total.is !== 'number') return total.value;
  const digits = formatDecimal(total.by);
  return typeOf(total.value) === 'decimal' ? new Map([['$numberDecimal', digits]]) : new ExactNumber(digits);
}

/** JSON text, or a number where that says the same, since it is quicker to write. */
export type StoredTotal = string | number;

export function storeTotal(total: Running, of: Total): StoredTotal {
  if (typeof total === 'number') return total;
  if (total?.is === 'short') return total.scale === 0 ? total.units : `${total.units}e-${total.scale}`;
  return stringify(total ? totalValue(total, of) : null);
}

export function restoreTotal(stored: StoredTotal | undefined, of: Total): Running {
  return includingValue(undefined, typeof stored === 'string' ? decodeValue(stored) : stored, of);
}
