import {
  compareDecimals,
  type Decimal,
  dateMilliseconds,
  extendedType,
  type FieldPath,
  getIn,
  isNumber,
  isObject,
  numberText,
  parseDecimal,
  plainText,
  RecordError,
  typeOf,
  type Value,
} from '@millrace/records';
import type { Batch } from '@millrace/records/layout';
import type { Operator, Term } from './where-syntax.ts';

const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const WITHOUT_ZONE = /T[\d:.]+$/;
/** What may stand before and after a whole value in JSON text. */
const BEFORE = new Set(Buffer.from('":,[ \t\r\n'));
const AFTER = new Set(Buffer.from('",]} \t\r\n'));
/** The name of the member whose value follows, where it is spelled plainly. */
const MEMBER_NAME = /[{,]\s*"([\w ]+)"\s*:\s*"?$/;
const LOOK_BACK = 80;

const ORDERS: Record<Exclude<Operator, '=' | '!='>, (order: number) => boolean> = {
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

/** `1.50` and `1.5` are one number, but no digit is rounded away. */
function shortestSpelling(number: string): string {
  return number.includes('.') && DECIMAL.test(number) ? number.replace(/\.?0*$/, '') : number;
}

/** Of a date, or of ISO 8601 text, which is in UTC unless it names a zone. */
function timeOf(value: Value): number | undefined {
  if (typeof value !== 'string') return value instanceof Map ? dateMilliseconds(value.get('$date')) : undefined;
  const text = value.replace(/(?<=^.{10}) /, 'T').replace(/(?<=\.\d{3})\d+/, '');
  return dateMilliseconds(WITHOUT_ZONE.test(text) ? `${text}Z` : text);
}

/** Of a number, or of text that spells one. */
function amountOf(value: Value): Decimal | undefined {
  try {
    return parseDecimal(typeof value === 'string' ? value : (numberText(value) ?? ''));
  } catch (error) {
    // One absurd exponent in history must not end every search.
    if (error instanceof RecordError) return undefined;
    throw error;
  }
}

/** Tests records for one term of a search. */
export class Criterion {
  readonly path: FieldPath | undefined;
  private readonly number: string | undefined;
  private readonly amount: Decimal | undefined;
  private readonly time: number | undefined;
  private readonly needle: Buffer;

  constructor(private readonly term: Term) {
    const { text, isQuoted } = term;
    this.path = term.path;
    this.number = !isQuoted && DECIMAL.test(text) ? shortestSpelling(text) : undefined;
    this.amount = isQuoted ? undefined : amountOf(text);
    this.time = timeOf(text);
    const hasNoSpelling = term.operator !== '=' || /^[[{]/.test(text);
    this.needle = Buffer.from(hasNoSpelling ? '' : (this.number ?? JSON.stringify(text).slice(1, -1)));
  }

  /** False only if this JSON text cannot hold the value. It costs little more than reading the bytes. */
  mayBeIn(json: Buffer): boolean {
    const { needle } = this;
    // One instant has many spellings.
    if (needle.length === 0 || (this.time !== undefined && json.includes('"$date"'))) return true;
    for (let at = json.indexOf(needle); at >= 0; at = json.indexOf(needle, at + 1)) {
      if (this.mayStandAt(json, at)) return true;
    }
    // Any character may be spelled as an escape.
    return json.includes(0x5c) && (json.includes('\\u') || json.includes('\\/'));
  }

  rowsOf(batch: Batch): number[] {
    const { path } = this;
    if (!path) {
      const texts = batch.texts();
      return batch.rows.filter(
        (_, at) => this.mayBeIn(Buffer.from(texts[at] as string)) && this.isWithin(batch.record(at)),
      );
    }
    const attribute = path.join('.');
    const hasAttribute = batch.attributes.has(attribute);
    const fields = batch.column([path[0]]);
    return batch.rows.filter(
      (_, at) => this.isAt(fields[at], 1) || (hasAttribute && this.isAt(batch.attribute(at, attribute), path.length)),
    );
  }

  private mayStandAt(json: Buffer, start: number): boolean {
    if (!BEFORE.has(json[start - 1] ?? 0x20)) return false;
    let end = start + this.needle.length;
    // A number may go on with zeros after its point.
    const isPointNext = this.number !== undefined && json[end] === 0x2e;
    if (isPointNext) end++;
    if (isPointNext || this.number?.includes('.')) while (json[end] === 0x30) end++;
    if (!AFTER.has(json[end] ?? 0x20)) return false;
    const name = this.path && MEMBER_NAME.exec(json.toString('latin1', Math.max(0, start - LOOK_BACK), start))?.[1];
    return name === undefined || name === this.path?.at(-1);
  }

  private equals(value: Value): boolean {
    const { text, isQuoted } = this.term;
    if (typeof value === 'string') {
      return value === text || (this.number !== undefined && shortestSpelling(value) === this.number);
    }
    if (value instanceof Map && extendedType(value) && [...value.values()][0] === text) return true;
    if (this.time !== undefined) return timeOf(value) === this.time;
    if (isQuoted) return false;
    const plain = plainText(value);
    return plain === text || ((isNumber(value) || value instanceof Map) && shortestSpelling(plain) === this.number);
  }

  /** Below zero if the value comes before the term's. Undefined if they are of different kinds. */
  private orderOf(value: Value): number | undefined {
    if (this.amount) {
      const amount = amountOf(value);
      return amount && compareDecimals(amount, this.amount);
    }
    if (this.time !== undefined) {
      const time = timeOf(value);
      return time === undefined ? undefined : time - this.time;
    }
    if (!['text', 'date', 'objectId', 'uuid'].includes(typeOf(value))) return undefined;
    const text = plainText(value);
    return text < this.term.text ? -1 : Number(text > this.term.text);
  }

  private holdsFor(value: Value): boolean {
    const { operator } = this.term;
    if (operator === '=') return this.equals(value);
    if (operator === '!=') return !Array.isArray(value) && !this.equals(value);
    const order = this.orderOf(value);
    return order !== undefined && ORDERS[operator](order);
  }

  private isWithin(value: Value): boolean {
    if (!Array.isArray(value) && !isObject(value)) return this.holdsFor(value);
    return [...value.values()].some((item) => this.isWithin(item));
  }

  /** A list matches if an item does, so `items.sku` finds `items.2.sku`. */
  private isAt(value: Value | undefined, depth: number): boolean {
    if (value === undefined) return false;
    const step = this.path?.[depth];
    if (step === undefined ? this.holdsFor(value) : this.isAt(getIn(value, [step]), depth + 1)) return true;
    return Array.isArray(value) && value.some((item) => this.isAt(item, depth));
  }
}
