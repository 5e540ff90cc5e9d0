import { stringify } from '../json-text.ts';
import type { JsonObject, ValueObject } from '../value.ts';
import { Base } from './base.ts';
import { Batch } from './batch.ts';
import { type Cell, type Column, cellAt } from './column.ts';

/** A step sets this attribute, to a Group's id, on the records that it uses up for that group. */
export const GROUP_ATTRIBUTE = 'collection.id';
/** The rest of a group's records find it by that id, so that lineage takes no list as long as the input. */
export const LISTED_PARENTS = 12;

/** Text is turned into bytes in pieces, so that it is garbage while it is still cheap to collect. */
const PIECE_LENGTH = 32_768;
const NO_PARENTS: readonly string[] = [];

/** Stands for more parents than are worth listing. */
export interface Group {
  id: string;
  size: number;
}

export interface NewRecordOptions {
  /** Default `success`. */
  relationship?: string;
  /** The ids of the records that it was made from. */
  parents?: readonly string[];
  /** Given if `parents` lists only the first few. */
  group?: Group;
  /** The record whose attributes it starts with. */
  heirOf?: [batch: Pick<Batch, 'attributesOf'>, index: number];
  /** Undefined removes an inherited one. A function gets a record's place in its run. */
  attributes?: Readonly<Record<string, string | undefined | ((place: number) => string)>>;
}

/** Records with a base of their own, on their way into the flow. */
export interface Arrival {
  batch: Batch;
  routes: Map<string, readonly number[]>;
  /** Per row, the ids of the records that it was made from. */
  parents?: (readonly string[])[];
  groups?: [row: number, group: Group][];
}

/** Gathers records that a processor makes, and encodes them once. */
export class NewRecords {
  private readonly pieces: Buffer[] = [];
  private pending = '';
  private readonly routes = new Map<string, number[]>();
  private readonly parents: (readonly string[])[] = [];
  private readonly groups: [row: number, group: Group][] = [];
  private readonly attributes = new Map<string, Cell[]>();

  size = 0;

  add(record: ValueObject | JsonObject, options?: NewRecordOptions): void {
    this.addText(stringify(record), options);
  }

  /** Adds an object that is already JSON text on one line. */
  addText(json: string, options: NewRecordOptions = {}): void {
    this.append(json);
    this.describe(1, options);
  }

  /** As `addText`, for a run of records that the same options describe. */
  addTexts(texts: readonly string[], options: NewRecordOptions = {}): void {
    for (const json of texts) this.append(json);
    if (texts.length > 0) this.describe(texts.length, options);
  }

  toBatch(): Batch {
    return this.toArrival().batch;
  }

  toArrival(): Arrival {
    const rows = this.parents.map((_, row) => row);
    const attributes = new Map<string, Column>();
    for (const [name, cells] of this.attributes) {
      const [first] = cells;
      attributes.set(name, first !== undefined && rows.every((row) => cells[row] === first) ? first : cells);
    }
    this.flush();
    const bytes = this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces);
    const batch = new Batch(new Base(bytes, this.size), rows, undefined, attributes);
    return {
      batch,
      routes: this.routes,
      ...(this.parents.some((ids) => ids.length > 0) && { parents: this.parents }),
      ...(this.groups.length > 0 && { groups: this.groups }),
    };
  }

  private describe(count: number, options: NewRecordOptions): void {
    const { relationship = 'success', parents = NO_PARENTS, group, heirOf, attributes } = options;
    const first = this.size;
    const end = first + count;
    this.size = end;
    const rows = this.routes.get(relationship) ?? [];
    if (rows.length === 0) this.routes.set(relationship, rows);
    for (let row = first; row < end; row++) {
      this.parents.push(parents);
      rows.push(row);
      if (group) this.groups.push([row, group]);
    }
    if (heirOf) {
      const [batch, index] = heirOf as [Batch, number];
      for (const [name, column] of batch.attributes) this.fill(name, first, cellAt(column, batch.rows[index]!));
    }
    for (const name in attributes) {
      const text = attributes[name];
      if (typeof text !== 'function') this.fill(name, first, text === undefined ? text : stringify(text));
      else for (let row = first, cells = this.cells(name); row < end; row++) cells[row] = stringify(text(row - first));
    }
  }

  private fill(name: string, first: number, cell: Cell): void {
    const cells = this.cells(name);
    for (let row = first; row < this.size; row++) cells[row] = cell;
  }

  private append(json: string): void {
    this.pending += `${json}\n`;
    if (this.pending.length >= PIECE_LENGTH) this.flush();
  }

  private flush(): void {
    if (this.pending) this.pieces.push(Buffer.from(this.pending));
    this.pending = '';
  }

  private cells(name: string): Cell[] {
    let cells = this.attributes.get(name);
    if (!cells) {
      cells = [];
      this.attributes.set(name, cells);
    }
    return cells;
  }
}
