import { decodeValue, quoted, stringify } from '../json-text.ts';
import { type FieldPath, formatPath, removeIn, setIn } from '../path.ts';
import { RecordError } from '../record-error.ts';
import { isObject } from '../typed.ts';
import { type Json, toValue, type Value } from '../value.ts';
import { Batch } from './batch.ts';
import { type Cell, type Columns, cellAt, isInner, REMOVED } from './column.ts';
import { ColumnEdits } from './column-edits.ts';
import { NewRecords } from './new-records.ts';
import { recordId } from './parents.ts';
import { checkDepth } from './scanner.ts';

/** What a step did to a batch. Together with the input, it gives every output. */
export interface Edit {
  fields: Columns;
  attributes: Columns;
  /** The rows that each relationship got. A row may be in several; rows in none were used up in making new records. */
  routes: Map<string, readonly number[]>;
  /** `error.code`, `error.message` and any further attributes of the rows routed to `failure`. */
  errors: Columns;
}

const NONE: Columns = new Map();
const USED_UP = '';
/** In characters, for one value and for all that a step adds to a batch. It is half of the longest text that Node holds. */
const MOST_ADDED = 256 * 2 ** 20;

/** The records are sound, but there must be fewer in a batch. */
class BatchTooLarge extends Error {
  readonly code = 'batch_too_large';

  constructor() {
    super(`It adds more than ${MOST_ADDED / 2 ** 20} MB to one batch, so its records are taken in smaller parts.`);
  }
}

/** The records that leave by a relationship. Failed ones leave as they came, but for the error attributes. */
export function outputOf(input: Batch, edit: Edit, relationship: string): Batch {
  const routed = input.select(edit.routes.get(relationship) ?? []);
  return relationship === 'failure'
    ? routed.overlaid(NONE, edit.errors)
    : routed.overlaid(edit.fields, edit.attributes);
}

export interface BatchIdentity {
  /** The base's id, of which record ids are made. */
  base: string;
  /** The id of this delivery from a queue. */
  delivery: string;
}

/** A batch as a processor works on it. Reads see earlier edits. A record goes to `success` unless told otherwise. */
export class StepBatch extends Batch {
  /** Records that this step makes. */
  readonly emitted = new NewRecords();
  private readonly fieldEdits: ColumnEdits;
  private readonly attributeEdits: ColumnEdits;
  private readonly errors: ColumnEdits;
  private relationships: (string | undefined)[] | undefined;
  private readonly copies = new Map<number, string[]>();
  private added = 0;

  constructor(
    input: Batch,
    readonly identity: BatchIdentity,
    /** Whether its owner answers BatchTooLarge by trying again with fewer records. */
    private readonly canBeSplit = false,
  ) {
    const fields = new Map(input.fields);
    const attributes = new Map(input.attributes);
    super(input.base, input.rows, fields, attributes);
    this.fieldEdits = new ColumnEdits(fields, input.rows);
    this.attributeEdits = new ColumnEdits(attributes, input.rows);
    this.errors = new ColumnEdits(new Map(), input.rows);
  }

  /** A copy to try edits on. They go nowhere, and its records have no ids. */
  static draftOf(batch: Batch): StepBatch {
    return new StepBatch(batch, { base: '', delivery: '' });
  }

  /** A record's id in provenance. Copies made by a fan-out share it. */
  id(index: number): string {
    return recordId(this.identity.base, this.rows[index]!);
  }

  /** The same when a sink is given this record again after a crash, and different for every other arrival. */
  deliveryId(index: number): string {
    return recordId(this.identity.delivery, this.rows[index]!);
  }

  /** Throws a RecordError if a parent on the path is not an object, or the result is too deep or too large. */
  set(index: number, path: FieldPath, value: Value | Json): void {
    const place = this.placeFor(index, path);
    const whole = place === path ? value : setIn(this.get(index, place), path, toValue(value), place.length);
    this.put(index, place, stringify(whole));
  }

  /** As `set`, with a value that is JSON text on one line. */
  setJson(index: number, path: FieldPath, json: string): void {
    if (this.placeFor(index, path) === path) this.put(index, path, json);
    else this.set(index, path, decodeValue(json));
  }

  /** Sets a top-level field to JSON text on one line, for values that are already encoded. */
  setText(index: number, name: string, json: string): void {
    this.noteAdded(json);
    const own = this.fieldEdits.changed.get(name);
    (Array.isArray(own) ? own : this.cellsAt([name]))[this.rows[index]!] = json;
  }

  /** As `setText`, with a text for each record. One that has none stays as it is. */
  setTexts(name: string, texts: readonly (string | undefined)[]): void {
    const { rows } = this;
    let cells: Cell[] | undefined;
    for (let index = 0; index < rows.length; index++) {
      const json = texts[index];
      if (json === undefined) continue;
      this.noteAdded(json);
      cells ??= this.cellsAt([name]);
      cells[rows[index]!] = json;
    }
  }

  setAll(path: FieldPath, value: Value | Json): void {
    if (path.length === 1) this.fieldEdits.fill(path[0], stringify(value));
    else this.each((index) => this.set(index, path, value));
  }

  remove(index: number, path: FieldPath): void {
    const place = this.placeFor(index, path);
    if (place === path) {
      this.cellsAt(path)[this.rows[index]!] = REMOVED;
      return;
    }
    const whole = this.get(index, place);
    const rest = whole === undefined ? whole : removeIn(whole, path, place.length);
    if (rest !== whole) this.cellsAt(place)[this.rows[index]!] = stringify(rest);
  }

  removeAll(path: FieldPath): void {
    // Removing a member needs no look at the records, unless the name could be a list's index.
    const isBlind = this.openSteps(path, -1) === path.length && path.every((step, at) => at === 0 || !/^\d/.test(step));
    if (isBlind) this.editsAround(path).fill(path.at(-1) as string, REMOVED);
    else this.each((index) => this.remove(index, path));
  }

  /** Whether this step has changed the top-level field in any record. */
  hasChanged(name: string): boolean {
    return this.fieldEdits.changed.has(name);
  }

  /**
   * Each record's JSON text before and after the value at its path, which must be settable. It overwrites those values.
   * Of two texts that differ in that value alone, the last difference shows its place.
   */
  textsAround(paths: readonly (FieldPath | undefined)[]): ([before: string, after: string] | undefined)[] {
    const textsWith = (digit: string): string[] => {
      for (const [index, path] of paths.entries()) if (path) this.setJson(index, path, digit);
      return this.texts();
    };
    const [zeros, ones] = [textsWith('0'), textsWith('1')];
    return paths.map((path, index) => {
      if (!path) return undefined;
      const [zero, one] = [zeros[index]!, ones[index]!];
      let at = zero.lastIndexOf('0');
      while (one[at] === '0') at = zero.lastIndexOf('0', at - 1);
      return [zero.slice(0, at), zero.slice(at + 1)];
    });
  }

  /** As `isObject(get(index, path))`, mostly without decoding. */
  hasObject(index: number, path: FieldPath): boolean {
    return this.placeFor(index, [...path, '']).length > path.length || isObject(this.get(index, path));
  }

  setAttribute(index: number, name: string, value: string | undefined): void {
    this.setAttributeJson(index, name, value === undefined ? REMOVED : quoted(value));
  }

  /** For a text that is already quoted as JSON. */
  setAttributeJson(index: number, name: string, json: string): void {
    this.attributeEdits.cells(name)[this.rows[index]!] = json;
  }

  setAttributeAll(name: string, value: string | undefined): void {
    this.attributeEdits.fill(name, value === undefined ? REMOVED : JSON.stringify(value));
  }

  /** A record that has failed stays failed. */
  route(index: number, relationship: string): void {
    this.relationships ??= new Array(this.size);
    if (!this.hasFailed(index)) this.relationships[index] = relationship;
  }

  /** Sends a record to another relationship as well, unless it fails. */
  copy(index: number, relationship: string): void {
    this.relationships ??= new Array(this.size);
    this.copies.set(index, [...(this.copies.get(index) ?? []), relationship]);
  }

  /** The records as they are now. Take it before the first edit, and it will not show any. */
  snapshot(): Batch {
    return new Batch(this.base, this.rows, new Map(this.fields), new Map(this.attributes));
  }

  /** Sends a record to `failure` as it arrived, whatever edits were made to it. The first reason counts. */
  fail(index: number, code: string, message: string, attributes: Record<string, string | undefined> = {}): void {
    if (this.hasFailed(index)) return;
    this.route(index, 'failure');
    for (const [name, text] of Object.entries({ 'error.code': code, 'error.message': message, ...attributes }))
      this.errors.cells(name)[this.rows[index]!] = text === undefined ? REMOVED : JSON.stringify(text);
  }

  /** The records that have failed so far, with the attributes `error.code` and `error.message`. */
  failures(): Batch {
    return outputOf(this, this.toEdit(), 'failure');
  }

  hasFailed(index: number): boolean {
    return this.relationships?.[index] === 'failure';
  }

  /** Ends a record that lives on in emitted records or in the processor's state. */
  useUp(index: number): void {
    this.route(index, USED_UP);
  }

  /** Visits each record that has not failed. A RecordError thrown by `visit` fails that record alone. */
  each(visit: (index: number) => void): void {
    for (let index = 0; index < this.size; index++) {
      if (this.hasFailed(index)) continue;
      try {
        visit(index);
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        this.fail(index, error.code, error.message);
      }
    }
  }

  toEdit(): Edit {
    const routes = new Map<string, number[]>();
    const add = (relationship: string, row: number): void => {
      const rows = routes.get(relationship);
      if (rows) rows.push(row);
      else routes.set(relationship, [row]);
    };
    if (this.relationships) {
      for (const [index, row] of this.rows.entries()) {
        const relationship = this.relationships[index] ?? 'success';
        if (relationship === USED_UP) continue;
        add(relationship, row);
        if (this.copies.size === 0 || relationship === 'failure') continue;
        for (const other of this.copies.get(index) ?? []) add(other, row);
      }
    }
    return {
      fields: this.fieldEdits.changed,
      attributes: this.attributeEdits.changed,
      routes: this.relationships || this.size === 0 ? routes : new Map([['success', this.rows]]),
      errors: this.errors.changed,
    };
  }

  private put(index: number, place: FieldPath, json: string): void {
    checkDepth(json, place.length);
    if (json.length > MOST_ADDED) {
      const limit = `the limit of ${MOST_ADDED / 2 ** 20} MB for a value that a step sets`;
      throw new RecordError('record_too_large', `${formatPath(place)} would be over ${limit}. Split the record first.`);
    }
    this.noteAdded(json);
    this.cellsAt(place)[this.rows[index]!] = json;
  }

  private noteAdded({ length }: string): void {
    this.added += length;
    if (this.added > MOST_ADDED && this.canBeSplit && this.size > 1) throw new BatchTooLarge();
  }

  /** As much of a path as can have a cell of its own: the steps before its last are plain objects of the base. */
  private placeFor(index: number, path: FieldPath): FieldPath {
    if (path.length === 1) return path;
    const row = this.rows[index]!;
    const open = this.openSteps(path, row);
    const member = open === 1 ? -1 : this.memberOf(row, path[0]);
    const steps = member < 0 ? 1 : Math.min(open, this.base.reach(member, path));
    return steps === path.length ? path : (path.slice(0, steps) as unknown as FieldPath);
  }

  /** How many steps of a path lead down to its end, to a column with cells, or to a name that may change a type. */
  private openSteps(path: FieldPath, row: number): number {
    let column = this.fields.get(path[0]);
    let steps = 1;
    while (steps < path.length && (column === undefined || isInner(column)) && path[steps]![0] !== '$') {
      column = column?.get(path[steps]!);
      // A member that comes back goes last, which only a new value for its object can show.
      if (row >= 0 && cellAt(column, row) === REMOVED) break;
      steps++;
    }
    return steps;
  }

  private editsAround(place: FieldPath): ColumnEdits {
    let edits = this.fieldEdits;
    for (let at = 0; at < place.length - 1; at++) edits = edits.within(place[at]!);
    return edits;
  }

  /** A field with columns for its members first gets its edited values as cells. */
  private cellsAt(place: FieldPath): Cell[] {
    const edits = this.editsAround(place);
    const name = place[place.length - 1]!;
    if (!isInner(edits.all.get(name))) return edits.cells(name);
    const values = this.column(place);
    const cells = edits.cells(name);
    for (const [index, value] of values.entries())
      if (value instanceof Map) cells[this.rows[index]!] = stringify(value);
    return cells;
  }
}
