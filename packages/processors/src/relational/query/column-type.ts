import { isObject, numberText, plainText, quoted, stringify, typeOf, type Value } from '@millrace/records';
import { sqlName } from '@millrace/sdk/kit/sql/duckdb';
import { NUMBER_AS_TEXT } from '../sort-key.ts';

const MOST_DIGITS = 38;
const BIGINT_DIGITS = 18;

type Kind = 'null' | 'boolean' | 'number' | 'date' | 'text' | 'list' | 'object' | 'mixed';

/** What all values of a field have in common, and so how they go to SQL and come back. */
export class ColumnType {
  kind: Kind = 'null';
  /** How every value is spelled, if they agree: `text`, `number`, `decimal`, `objectId` and so on. */
  spelling: string | undefined;
  items: ColumnType | undefined;
  readonly fields = new Map<string, ColumnType>();
  private wholeDigits = 1;
  private scale = 0;
  private leastScale = Number.POSITIVE_INFINITY;
  /** It has a number that no double holds exactly. */
  private isExact = false;
  private isFloating = false;

  add(value: Value | undefined): void {
    if (value === undefined || value === null) return;
    const spelling = typeOf(value);
    // An empty cell of a CSV file says nothing of its column.
    if (value !== '') this.spelling = (this.spelling ?? spelling) === spelling ? spelling : 'several';
    const digits = typeof value === 'string' ? (NUMBER_AS_TEXT.test(value) ? value : undefined) : numberText(value);
    if (digits !== undefined) this.addNumber(digits);
    else if (Array.isArray(value)) {
      this.become('list');
      this.items ??= new ColumnType();
      for (const item of value) this.items.add(item);
    } else if (isObject(value)) {
      this.become('object');
      for (const [name, item] of value) this.field(name).add(item);
    } else if (value !== '') this.become(spelling === 'boolean' || spelling === 'date' ? spelling : 'text');
  }

  field(name: string): ColumnType {
    const type = this.fields.get(name) ?? new ColumnType();
    if (!this.fields.has(name)) this.fields.set(name, type);
    return type;
  }

  /** Whether all of its numbers have as many decimals, so that trailing zeros mean something. */
  get hasFixedScale(): boolean {
    return this.leastScale === this.scale;
  }

  /** Whether it, or a part of it, is text that spells numbers. */
  get hasNumbersAsText(): boolean {
    const parts = [...this.fields.values(), ...(this.items ? [this.items] : [])];
    return (this.kind === 'number' && this.spelling === 'text') || parts.some((part) => part.hasNumbersAsText);
  }

  get hasDecimals(): boolean {
    return (
      this.spelling === 'decimal' || !!this.items?.hasDecimals || [...this.fields.values()].some((it) => it.hasDecimals)
    );
  }

  /** With `keepsText`, text that spells numbers stays text. `json` is the type of what fits no other. */
  sql(keepsText: boolean, json = 'JSON'): string {
    if (this.isJson) return json;
    if (this.isText(keepsText)) return 'VARCHAR';
    if (this.kind === 'list') return `${this.items?.sql(keepsText, json)}[]`;
    if (this.kind === 'object')
      return `STRUCT(${Array.from(this.fields, ([name, type]) => `${sqlName(name)} ${type.sql(keepsText, json)}`).join(', ')})`;
    if (this.kind !== 'number') return { boolean: 'BOOLEAN', date: 'TIMESTAMPTZ' }[this.kind as string] ?? '"NULL"';
    if (this.isFloating || this.isTooLong) return 'DOUBLE';
    if (this.scale > 0) return `DECIMAL(${MOST_DIGITS},${this.scale})`;
    return this.wholeDigits > BIGINT_DIGITS ? 'HUGEINT' : 'BIGINT';
  }

  /** A value as JSON from which DuckDB casts it exactly. Numbers are quoted, or it would read them as doubles. */
  json(value: Value | undefined, keepsText: boolean): string {
    if (value === undefined || value === null) return 'null';
    if (this.isJson) return quoted(stringify(value));
    if (this.isText(keepsText)) return quoted(plainText(value));
    if (value === '') return 'null';
    if (Array.isArray(value)) return `[${value.map((item) => this.items?.json(item, keepsText))}]`;
    if (this.kind !== 'object') return `"${plainText(value)}"`;
    return `{${Array.from(value as Map<string, Value>, ([name, item]) => `${quoted(name)}:${this.field(name).json(item, keepsText)}`)}}`;
  }

  private get isTooLong(): boolean {
    return this.wholeDigits + this.scale > MOST_DIGITS;
  }

  /** SQL's names ignore case, and it has no empty object. */
  private get isJson(): boolean {
    if (this.kind !== 'object') return this.kind === 'mixed';
    const names = new Set(Array.from(this.fields.keys(), (name) => name.toLowerCase()));
    return names.size < Math.max(1, this.fields.size) || names.has('');
  }

  private isText(keepsText: boolean): boolean {
    if (this.kind !== 'number') return this.kind === 'text';
    return (keepsText && this.spelling === 'text') || (this.isExact && (this.isFloating || this.isTooLong));
  }

  private addNumber(digits: string): void {
    this.become('number');
    const [mantissa = '', exponent = '0'] =
      digits.includes('e') || digits.includes('E') ? digits.split(/e/i) : [digits];
    const point = mantissa.indexOf('.');
    const scale = Math.max(0, (point < 0 ? 0 : mantissa.length - point - 1) - Number(exponent));
    this.isFloating ||= !/\d/.test(mantissa);
    this.isExact ||= mantissa.length > 15 && `${Number(digits)}` !== digits;
    this.wholeDigits = Math.max(
      this.wholeDigits,
      (point < 0 ? mantissa.length : point) - Number(mantissa[0] === '-') + Number(exponent),
    );
    this.scale = Math.max(this.scale, scale);
    this.leastScale = Math.min(this.leastScale, scale);
  }

  private become(kind: Kind): void {
    if (this.kind === kind || this.kind === 'mixed') return;
    const isNested = (it: Kind): boolean => it === 'list' || it === 'object';
    if (this.kind === 'null') this.kind = kind;
    else this.kind = isNested(kind) || isNested(this.kind) ? 'mixed' : 'text';
  }
}
