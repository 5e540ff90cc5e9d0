import { isObject, numberText, plainText, quoted, stringify, typeOf, type Value } from '@millrace/records';
import { sqlName } from '@millrace/sdk/kit/sql/duckdb';
import { NUMBER_AS_TEXT, readIsoTime } from '../typed-text.ts';
import { type Cursor, TextProfile } from './text-profile.ts';

const MOST_DIGITS = 38;
const BIGINT_DIGITS = 18;
/** A point and microseconds. */
const LONGEST_FRACTION = 7;

/** `time` is ISO 8601 text. */
type Kind = 'null' | 'boolean' | 'number' | 'date' | 'time' | 'text' | 'list' | 'object' | 'mixed';

const digitsOf = (value: Value): string | undefined =>
  typeof value === 'string' ? (NUMBER_AS_TEXT.test(value) ? value : undefined) : numberText(value);

/** What all values of a field have in common, and so how they go to SQL and come back. */
export class ColumnType {
  kind: Kind = 'null';
  /** How every value is spelled, if they agree: `text`, `number`, `decimal`, `objectId` and so on. */
  spelling: string | undefined;
  items: ColumnType | undefined;
  readonly fields = new Map<string, ColumnType>();
  readonly profile = new TextProfile();
  /**
   * Text can go to SQL in two ways. At first, that which spells numbers goes as numbers and any other as text. Switched,
   * those numbers go as text, ISO times as times, and other text as numbers, which not all of it then `fits`.
   */
  isSwitched = false;
  private wholeDigits = 1;
  private scale = 0;
  private leastScale = Number.POSITIVE_INFINITY;
  /** It has a number that no double holds exactly. */
  private isExact = false;
  private isFloating = false;

  constructor(readonly name: string) {}

  add(value: Value | undefined, cursor: Cursor): void {
    // An empty cell of a CSV file says nothing of its column.
    if (value === undefined || value === null || value === '') return;
    const spelling = typeOf(value);
    this.spelling = (this.spelling ?? spelling) === spelling ? spelling : 'several';
    const digits = digitsOf(value);
    if (digits !== undefined) this.addNumber(digits);
    else if (Array.isArray(value)) {
      this.become('list');
      this.items ??= new ColumnType(this.name);
      for (const item of value) this.items.add(item, cursor);
    } else if (isObject(value)) {
      this.become('object');
      for (const [name, item] of value) this.field(name).add(item, cursor);
    } else {
      const text = plainText(value);
      const time = readIsoTime(text);
      if (time) this.profile.addTime(text, time);
      else this.profile.addOther(text, cursor);
      if (spelling === 'boolean' || spelling === 'date') this.become(spelling);
      else this.become(time && time.fraction.length <= LONGEST_FRACTION ? 'time' : 'text');
    }
  }

  field(name: string): ColumnType {
    const type = this.fields.get(name) ?? new ColumnType(name);
    if (!this.fields.has(name)) this.fields.set(name, type);
    return type;
  }

  /** It and all its parts. */
  get all(): ColumnType[] {
    const parts = this.kind === 'mixed' ? [] : [...this.fields.values(), ...(this.items ? [this.items] : [])];
    return [this, ...parts.flatMap((part) => part.all)];
  }

  /** Whether all of its numbers have as many decimals, so that trailing zeros mean something. */
  get hasFixedScale(): boolean {
    return this.leastScale === this.scale;
  }

  get hasNumbers(): boolean {
    return this.leastScale <= this.scale;
  }

  /** Whether switching it leaves every value a place. */
  get canSwitch(): boolean {
    return this.kind === 'time' || (this.kind === 'number' && this.spelling !== 'number');
  }

  get isText(): boolean {
    if (this.kind === 'time' || this.kind === 'text') return !this.isSwitched;
    return this.kind === 'number' && (this.isSwitched || (this.isExact && (this.isFloating || this.isTooLong)));
  }

  /** False for text that is no number, in a column that is switched to numbers. */
  fits(value: Value | undefined): boolean {
    return this.kind !== 'text' || !this.isSwitched || (value ?? '') === '' || digitsOf(value as Value) !== undefined;
  }

  /** `json` is the type of what fits no other. */
  sql(json = 'JSON'): string {
    if (this.isJson) return json;
    if (this.isText) return 'VARCHAR';
    switch (this.kind) {
      case 'null':
        return '"NULL"';
      case 'boolean':
        return 'BOOLEAN';
      case 'date':
        return 'TIMESTAMPTZ';
      case 'time':
        return this.profile.hasZone ? 'TIMESTAMPTZ' : this.profile.hasClock ? 'TIMESTAMP' : 'DATE';
      case 'list':
        return `${this.items?.sql(json)}[]`;
      case 'object':
        return `STRUCT(${Array.from(this.fields, ([name, type]) => `${sqlName(name)} ${type.sql(json)}`).join(', ')})`;
      default:
        if (this.isFloating || this.isTooLong) return 'DOUBLE';
        if (this.scale > 0) return `DECIMAL(${MOST_DIGITS},${this.scale})`;
        return this.wholeDigits > BIGINT_DIGITS ? 'HUGEINT' : 'BIGINT';
    }
  }

  /** An expression of its type, in which `part` is the expression `standIn`. */
  blank(part?: ColumnType, standIn = ''): string {
    if (part === this) return standIn;
    if (!part || this.isJson || !this.all.includes(part)) return `CAST(NULL AS ${this.sql()})`;
    if (this.items) return `[${this.items.blank(part, standIn)}]`;
    return `{${Array.from(this.fields, ([name, type]) => `${sqlName(name)}: ${type.blank(part, standIn)}`)}}`;
  }

  /** A value as JSON from which DuckDB casts it exactly. Numbers are quoted, or it would read them as doubles. */
  json(value: Value | undefined): string {
    if (value === undefined || value === null) return 'null';
    if (this.isJson) return quoted(stringify(value));
    if (this.isText) return quoted(plainText(value));
    if (value === '') return 'null';
    if (Array.isArray(value)) return `[${value.map((item) => this.items?.json(item))}]`;
    // DuckDB wants the seconds of a time with a zone.
    if (this.profile.hasZone) return `"${plainText(value).replace(/(?<=[T ]\d\d:\d\d)(?=[Z+-])/, ':00')}"`;
    if (this.kind !== 'object') return `"${plainText(value)}"`;
    return `{${Array.from(value as Map<string, Value>, ([name, item]) => `${quoted(name)}:${this.field(name).json(item)}`)}}`;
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

  private addNumber(digits: string): void {
    this.become('number');
    this.profile.addNumber(digits);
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
    const both = [kind, this.kind];
    if (this.kind === 'null') this.kind = kind;
    // A database's instants are dates, and text where they have microseconds.
    else if (both.includes('date') && both.includes('time')) this.kind = 'date';
    else this.kind = both.includes('list') || both.includes('object') ? 'mixed' : 'text';
  }
}
