import { decodeValue, quoted, stringify } from '../json-text.ts';
import { type FieldPath, getIn } from '../path.ts';
import type { Value, ValueObject } from '../value.ts';
import { Base, encodeLines } from './base.ts';
import {
  type Cell,
  type Column,
  type Columns,
  cellAt,
  isInner,
  packColumns,
  REMOVED,
  unpackColumns,
  withInner,
} from './column.ts';
import { listItems } from './descent.ts';
import { ListSpans } from './list-spans.ts';
import { splice } from './splice.ts';

const NO_COLUMNS: Columns = new Map();

/** Records to read: a base, the rows of it that remain, and an overlay. Methods take an index from 0 to `size`. */
export class Batch {
  private latin1: string | undefined;

  constructor(
    readonly base: Base,
    /** Ascending. */
    readonly rows: readonly number[],
    readonly fields: Columns = NO_COLUMNS,
    readonly attributes: Columns = NO_COLUMNS,
  ) {}

  static of(records: readonly unknown[], attributes?: Columns): Batch {
    const rows = records.map((_, row) => row);
    return new Batch(new Base(encodeLines(records)), rows, NO_COLUMNS, attributes);
  }

  /** The records of JSON Lines, without those that are not valid objects. */
  static ofLines(bytes: Uint8Array, onProblem?: (problem: { row: number; reason: string }) => void): Batch {
    const base = new Base(bytes);
    if (onProblem) base.index.problems.forEach(onProblem);
    return new Batch(base, base.index.records);
  }

  /** As `ofLines`, for lines that are known to be valid records. They are not checked. */
  static ofValidLines(bytes: Buffer): Batch {
    let count = 0;
    for (let at = 0; at < bytes.length; at = bytes.indexOf(0x0a, at) + 1 || Infinity) count++;
    const base = new Base(bytes, count);
    return new Batch(base, base.records);
  }

  /** Stands for records of which only the attributes are left, as `packAttributes` gave them. */
  static ofAttributes(packed: string, size: number): Batch {
    const rows = Array.from({ length: size }, (_, row) => row);
    return new Batch(new Base(Buffer.alloc(0)), rows, NO_COLUMNS, unpackColumns(JSON.parse(packed), rows));
  }

  get size(): number {
    return this.rows.length;
  }

  /** A result for each record, failed or not. */
  map<Result>(visit: (index: number) => Result): Result[] {
    return this.rows.map((_, index) => visit(index));
  }

  some(test: (index: number) => boolean): boolean {
    return this.rows.some((_, index) => test(index));
  }

  /** The records at these indexes, which must ascend. */
  pick(indexes: readonly number[]): Batch {
    return this.select(indexes.map((index) => this.rows[index]!));
  }

  get(index: number, path: FieldPath): Value | undefined {
    const row = this.rows[index]!;
    let column = this.fields.get(path[0]);
    let depth = 1;
    // Whether a name with a $ is a field or a typed value's spelling depends on the whole object.
    while (isInner(column) && depth < path.length && path[depth]![0] !== '$') column = column.get(path[depth++]!);
    const cell = cellAt(column, row);
    if (cell !== undefined) return cell === REMOVED ? undefined : getIn(decodeValue(cell), path, depth);
    const member = this.memberOf(row, path[0]);
    if (member < 0) return undefined;
    if (!isInner(column)) return this.base.valueAt(member, path);
    return getIn(withInner(this.base.valueAt(member, path.slice(0, depth)), column, row), path, depth);
  }

  /** The JSON text of a top-level field. */
  fieldText(index: number, name: string): string | undefined {
    const row = this.rows[index]!;
    const column = this.fields.get(name);
    const cell = cellAt(column, row);
    if (cell !== undefined) return cell === REMOVED ? undefined : cell;
    const member = this.memberOf(row, name);
    if (member < 0) return undefined;
    return isInner(column) ? stringify(this.get(index, [name])) : this.base.text(member);
  }

  /**
   * The JSON text of a top-level field in each record, if no step has changed that field. It has a character for each
   * byte, so it is right only where it is ASCII, and still tells values apart.
   */
  rawTexts(name: string): (string | undefined)[] | undefined {
    if (this.fields.has(name)) return undefined;
    const { base } = this;
    const { members, nameIds } = base.index;
    const nameId = nameIds.get(name) ?? -1;
    this.latin1 ??= base.bytes.toString('latin1');
    const source = this.latin1;
    return this.rows.map((row) => {
      const member = base.member(row, nameId);
      return member < 0 ? undefined : source.slice(members[member + 2], members[member + 3]);
    });
  }

  /** The JSON text of each item, if the field is a list. One that is as it was read need not be decoded. */
  itemTexts(index: number, path: FieldPath): string[] | undefined {
    if (path.length > 1 || this.fields.has(path[0])) {
      const value = this.get(index, path);
      return Array.isArray(value) ? value.map((item) => stringify(item)) : undefined;
    }
    const { bytes, index: lines } = this.base;
    const member = this.memberOf(this.rows[index]!, path[0]);
    const start = member < 0 ? -1 : lines.members[member + 2]!;
    return bytes[start] === 0x5b ? listItems(bytes, start) : undefined;
  }

  /** Given if a list is as it was read, and each of its items has the field or plainly has room for it. */
  listSpans(index: number, list: FieldPath, field: readonly string[]): ListSpans | undefined {
    const member = this.fields.has(list[0]) ? -1 : this.memberOf(this.rows[index]!, list[0]);
    return member < 0 ? undefined : ListSpans.find(this.base, member, list, field);
  }

  /** One field of every record. */
  column(path: FieldPath): (Value | undefined)[] {
    if (this.fields.has(path[0])) return this.rows.map((_, index) => this.get(index, path));
    const { base } = this;
    const nameId = base.index.nameIds.get(path[0]) ?? -1;
    return this.rows.map((row) => {
      const member = base.member(row, nameId);
      return member < 0 ? undefined : base.valueAt(member, path);
    });
  }

  /** Every top-level name that a record has, and perhaps some that none has any longer. */
  fieldNames(): string[] {
    const names = new Set([...this.base.index.names, ...this.fields.keys()]);
    return [...names].filter((name) => this.fields.get(name) !== REMOVED);
  }

  /** False only if no record has this top-level field. */
  mayHaveField(name: string): boolean {
    return this.fields.has(name) || this.base.index.nameIds.has(name);
  }

  /** All records as JSON Lines, in a buffer of their own. */
  toLines(): Buffer {
    if (!this.isAsEncoded) return splice(this.base, this.rows, this.fields);
    const copy = Buffer.allocUnsafeSlow(this.base.bytes.length);
    this.base.bytes.copy(copy);
    return copy;
  }

  /** A base that has these records, with their edits, and no others. */
  toBase(): Base {
    const { base, fields, size } = this;
    const isWhole = fields.size === 0 && size === (base.validLines ?? base.index.lineStart.length - 1);
    return isWhole ? base : new Base(this.toLines(), size);
  }

  /** Every record's JSON text, with only these top-level fields or with all. */
  texts(fields?: ReadonlySet<string>): string[] {
    const others = fields ? this.fieldNames().filter((name) => !fields.has(name)) : [];
    const kept = this.overlaid(new Map(others.map((name) => [name, REMOVED])), NO_COLUMNS);
    return this.size === 0 ? [] : kept.toLines().toString().slice(0, -1).split('\n');
  }

  text(index: number): string {
    return splice(this.base, [this.rows[index]!], this.fields).toString().slice(0, -1);
  }

  /** Decodes every record whole, which costs far more than reading a few columns. */
  records(): ValueObject[] {
    return this.texts().map((text) => decodeValue(text) as ValueObject);
  }

  record(index: number): ValueObject {
    return decodeValue(this.text(index)) as ValueObject;
  }

  attribute(index: number, name: string): string | undefined {
    const cell = cellAt(this.attributes.get(name), this.rows[index]!);
    return cell === undefined || cell === REMOVED ? undefined : (decodeValue(cell) as string);
  }

  /** Every name that a record has an attribute of, and perhaps some that none has any longer. */
  attributeNames(): string[] {
    return [...this.attributes.keys()];
  }

  /** These records with further attributes: one text for all, or a list with one for each. */
  withAttributes(attributes: Readonly<Record<string, string | readonly (string | undefined)[] | undefined>>): Batch {
    const columns = new Map<string, Column>();
    for (const [name, given] of Object.entries(attributes)) {
      if (typeof given === 'string') columns.set(name, quoted(given));
      if (typeof given !== 'object') continue;
      const cells: Cell[] = new Array((this.rows.at(-1) ?? -1) + 1);
      for (const [index, text] of given.entries()) if (text !== undefined) cells[this.rows[index]!] = quoted(text);
      columns.set(name, cells);
    }
    return this.overlaid(NO_COLUMNS, columns);
  }

  attributesOf(index: number): Record<string, string> {
    const pairs = Array.from(this.attributes.keys(), (name) => [name, this.attribute(index, name)]);
    return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
  }

  /** All records' attributes as one short text. */
  packAttributes(): string {
    const { rows } = this;
    // A column that is a number counts from this batch's rows, which the text does not keep.
    const columns = Array.from(this.attributes, ([name, column]): [string, Column] => [
      name,
      typeof column === 'string' ? column : rows.map((row) => cellAt(column, row)),
    ]);
    return JSON.stringify(packColumns(new Map(columns), [...rows.keys()]));
  }

  /** The records' size as read, without later edits. */
  byteSize(): number {
    if (this.size === this.base.validLines) return this.base.bytes.length;
    const { lineStart } = this.base.index;
    let size = 0;
    for (const row of this.rows) size += lineStart[row + 1]! - lineStart[row]!;
    return size;
  }

  select(rows: readonly number[]): Batch {
    return new Batch(this.base, rows, this.fields, this.attributes);
  }

  /** This batch with the given columns in place of those of the same names. */
  overlaid(fields: Columns, attributes: Columns): Batch {
    const over = (under: Columns, top: Columns): Columns => (top.size === 0 ? under : new Map([...under, ...top]));
    return new Batch(this.base, this.rows, over(this.fields, fields), over(this.attributes, attributes));
  }

  private get isAsEncoded(): boolean {
    return this.size === this.base.validLines && this.fields.size === 0;
  }

  protected memberOf(row: number, name: string): number {
    const nameId = this.base.index.nameIds.get(name);
    return nameId === undefined ? -1 : this.base.member(row, nameId);
  }
}
