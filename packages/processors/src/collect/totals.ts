import {
  addDecimals,
  compareDecimals,
  type Decimal,
  dateMilliseconds,
  decodeValue,
  ExactNumber,
  type FieldPath,
  formatDecimal,
  formatPath,
  numberText,
  parseDecimal,
  quote,
  RecordError,
  stringify,
  typeOf,
  type Value,
} from '@millrace/records';

export const TOTAL_KINDS = ['sum', 'min', 'max'] as const;

export interface Total {
  kind: (typeof TOTAL_KINDS)[number];
  path: FieldPath;
  /** Its field in the collection, such as `sum_price`. */
  name: string;
}

/** A value, with what it is compared or calculated by: a number, an instant or text. */
export type Operand =
  | { value: Value; is: 'number'; by: Decimal }
  | { value: Value; is: 'date'; by: number }
  | { value: Value; is: 'text'; by: string };

export function totalsOf(paths: Record<Total['kind'], FieldPath[]>): Total[] {
  return TOTAL_KINDS.flatMap((kind) => paths[kind].map((path) => ({ kind, path, name: [kind, ...path].join('_') })));
}

/** Undefined for what totals skip. Text that spells a number is that number, since CSV cells are text. */
export function operandOf(value: Value | undefined, { kind, path }: Total): Operand | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  if (Number.isSafeInteger(value)) return { value, is: 'number', by: { units: BigInt(value as number), scale: 0 } };
  const number = parseDecimal(typeof value === 'string' ? value : (numberText(value) ?? ''));
  if (number) return { value, is: 'number', by: number };
  if (kind === 'sum') {
    const advice = typeof value === 'string' ? ' Give the field a type where it is read.' : '';
    throw new RecordError('not_a_number', `Cannot add ${formatPath(path)}: ${quote(value)} is not a number.${advice}`);
  }
  if (typeof value === 'string') return { value, is: 'text', by: value };
  const time = value instanceof Map ? dateMilliseconds(value.get('$date')) : undefined;
  if (time !== undefined) return { value, is: 'date', by: time };
  throw new RecordError('not_comparable', `${formatPath(path)} is ${quote(value)}, not a number, a date or text.`);
}

/** A total with one more operand. A sum's `value` only tells whether it is a Decimal128. */
export function including(total: Operand | undefined, next: Operand | undefined, of: Total): Operand | undefined {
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
    const message = `Cannot compare ${formatPath(of.path)}: ${quote(next.value)} is not like the earlier ${quote(total.value)}.`;
    throw new RecordError('not_comparable', message);
  }
  return order === (of.kind === 'min' ? -1 : 1) ? next : total;
}

export function totalValue(total: Operand | undefined, { kind }: Total): Value {
  if (!total) return kind === 'sum' ? 0 : null;
  if (kind !== 'sum' || total.is !== 'number') return total.value;
  const digits = formatDecimal(total.by);
  return typeOf(total.value) === 'decimal' ? new Map([['$numberDecimal', digits]]) : new ExactNumber(digits);
}

export function storeTotal(total: Operand | undefined, of: Total): string {
  return stringify(total ? totalValue(total, of) : null);
}

export function restoreTotal(text: string | undefined, of: Total): Operand | undefined {
  return text === undefined ? undefined : operandOf(decodeValue(text), of);
}
