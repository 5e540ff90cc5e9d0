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
import { divide, type RecordPath } from '@millrace/records/languages';

export const TOTAL_KINDS = ['sum', 'average', 'min', 'max', 'distinct'] as const;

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

/** A total so far. A plain number is the lowest, the highest, or a count of distinct values. */
export type Running = Simple | { is: 'average'; sum: Simple; count: number };
type Simple = Operand | ShortSum | number | undefined;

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

export const isBlank = (value: Value | undefined): value is undefined | null | '' => value == null || value === '';
const isAdded = ({ kind }: Total): boolean => kind === 'sum' || kind === 'average';

/** A total's column has the value of a simple path, and else a list of all that the path selects. */
export function valuesIn(cell: Value | undefined, { path }: Total): (Value | undefined)[] {
  return path.simple ? [cell] : ((cell ?? []) as Value[]);
}

/** Undefined for what totals skip. Text that spells a number is that number, since CSV cells are text. */
function operandOf(value: Value | undefined, of: Total): Operand | undefined {
  if (isBlank(value)) return undefined;
  const { path } = of;
  const number =
    typeof value === 'number'
      ? decimalOf(value)
      : parseDecimal(typeof value === 'string' ? value : (numberText(value) ?? ''));
  if (number) return { value, is: 'number', by: number };
  // As text, 4,50 would be higher than 10,00.
  if (isAdded(of) || (typeof value === 'string' && isWrittenNumber(value))) {
    const advice = typeof value === 'string' ? ' Give the field a type where it is read.' : '';
    const verb = isAdded(of) ? 'add' : 'compare';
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
    if (isAdded(of)) {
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

function asOperand(total: Simple, of: Total): Operand | undefined {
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
function includingValue(total: Simple, value: Value | undefined, of: Total): Simple {
  if (value === undefined || value === null) return total;
  if (typeof value === 'number') {
    if (typeof total === 'number') return (of.kind === 'min' ? value < total : value > total) ? value : total;
    const sum = isAdded(of) && (total === undefined || total.is === 'short') && shortSum(total ?? NO_SUM, value);
    if (sum) return sum;
  }
  const next = including(asOperand(total, of), operandOf(value, of), of);
  return !isAdded(of) && typeof next?.value === 'number' ? next.value : next;
}

/** A total with a record's cell of its column. Distinct values are counted elsewhere. */
export function includingCell(total: Running, cell: Value | undefined, of: Total): Running {
  if (of.kind === 'distinct') return total;
  if (of.path.simple && of.kind !== 'average') return includingValue(total as Simple, cell, of);
  const values = valuesIn(cell, of).filter((value) => !isBlank(value));
  const average = typeof total === 'object' && total.is === 'average' ? total : undefined;
  const sum = values.reduce<Simple>(
    (it, value) => includingValue(it, value, of),
    average ? average.sum : (total as Simple),
  );
  return of.kind === 'average' ? { is: 'average', sum, count: (average?.count ?? 0) + values.length } : sum;
}

export function totalValue(running: Running, of: Total): Value {
  if (typeof running === 'object' && running.is === 'average') {
    const average = running.count === 0 ? null : divide(totalValue(running.sum, of), running.count);
    // A whole quotient of fractions would be spelled 2.0, and of whole numbers 2.
    return average instanceof ExactNumber && 'amount' in average ? (average.amount as number) : average;
  }
  const total = asOperand(running, of);
  if (!total) return of.kind === 'sum' || of.kind === 'distinct' ? 0 : null;
  if (!isAdded(of) || total.is !== 'number') return total.value;
  const digits = formatDecimal(total.by);
  return typeOf(total.value) === 'decimal' ? new Map([['$numberDecimal', digits]]) : new ExactNumber(digits);
}

/** JSON text, or a number where that says the same, since it is quicker to write. An average is its sum and count. */
export type StoredTotal = string | number | [sum: StoredTotal, count: number];

export function storeTotal(total: Running, of: Total): StoredTotal {
  if (typeof total === 'number') return total;
  if (total?.is === 'average') return [storeTotal(total.sum, of), total.count];
  if (total?.is === 'short') return total.scale === 0 ? total.units : `${total.units}e-${total.scale}`;
  return stringify(total ? totalValue(total, of) : null);
}

export function restoreTotal(stored: StoredTotal | undefined, of: Total): Running {
  if (Array.isArray(stored)) return { is: 'average', sum: restoreTotal(stored[0], of) as Simple, count: stored[1] };
  return includingValue(undefined, typeof stored === 'string' ? decodeValue(stored) : stored, of);
}
