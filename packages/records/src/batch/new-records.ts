import { stringify } from '../json-text.ts';
import type { JsonObject, ValueObject } from '../value.ts';
import { Base } from './base.ts';
import { Batch } from './batch.ts';
import { type Cell, cellAt } from './column.ts';
import { Heirs } from './heirs.ts';
import { type Lines, LineWriter } from './lines.ts';
import { type PackedParents, Parents, parseRecordId } from './parents.ts';
import type { StepBatch } from './step-batch.ts';

/** A step sets this attribute, to a Group's id, on the records that it uses up for that group. */
export const GROUP_ATTRIBUTE = 'collection.id';
/** The rest of a group's records find it by that id, so that lineage takes no list as long as the input. */
export const LISTED_PARENTS = 12;

/** Text is turned into bytes in pieces, so that it is garbage while it is still cheap to collect. */
const PIECE_LENGTH = 32_768;
const COPIED_BYTES = 2 ** 21;
const NO_PARENTS: readonly never[] = [];

/** A record, of which only the id and the attributes are needed. */
export type Place = readonly [batch: Pick<StepBatch, 'id'>, index: number];

/** Stands for more parents than are worth listing. */
export interface Group {
  id: string;
  size: number;
}

export interface NewRecordOptions {
  /** Default `success`. */
  relationship?: string;
  /** The records that it was made from, or their ids. */
  parents?: readonly (string | Place)[];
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
  parents?: PackedParents;
  /** The id of a group that all of the parents are in. */
  pool?: string;
  groups?: [row: number, group: Group][];
}

/** Gathers records that a processor makes, and encodes them once. */
export class NewRecords {
  private readonly pieces: Buffer[] = [];
  private pending = '';
  private readonly routes = new Map<string, number[]>();
  private readonly parents = new Parents();
  private readonly heirs = new Heirs();
  private copied: LineWriter | undefined;
  private readonly groups: [row: number, group: Group][] = [];
  private readonly attributes = new Map<string, Cell[]>();

  size = 0;
  /** If it is set to the id of a group that all parents are in, parents from far apart cost no more than others. */
  pool: string | undefined;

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

  /** Adds a copy of the line `at`, as the child and heir of `parent`. `filling` is the JSON text for the line's gap. */
  addLine(
    lines: Pick<Lines, 'lengthOf'>,
    at: number,
    relationship: string,
    parent: Place,
    filling?: string,
    otherParents: readonly Place[] = NO_PARENTS,
  ): void {
    if (this.pending) this.flush();
    this.copied ??= new LineWriter(COPIED_BYTES);
    (lines as Lines).copyTo(this.copied, at, filling);
    this.parents.open(1 + otherParents.length);
    this.link(parent);
    for (const other of otherParents) this.link(other);
    this.heirs.set(this.size, parent[0] as StepBatch, parent[1]);
    this.rowsOf(relationship).push(this.size++);
  }

  toBatch(): Batch {
    return this.toArrival().batch;
  }

  toArrival(): Arrival {
    const attributes = this.heirs.columns(this.size, this.attributes);
    const parents = this.parents.pack();
    this.flush();
    const bytes = this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces);
    const base = new Base(bytes, this.size);
    return {
      batch: new Batch(base, base.records, undefined, attributes),
      routes: this.routes,
      ...(parents && { parents, pool: this.pool }),
      ...(this.groups.length > 0 && { groups: this.groups }),
    };
  }

  private describe(count: number, options: NewRecordOptions): void {
    const { relationship = 'success', parents = NO_PARENTS, group, heirOf, attributes } = options;
    const first = this.size;
    const end = first + count;
    this.size = end;
    const rows = this.rowsOf(relationship);
    for (let row = first; row < end; row++) {
      this.parents.open(parents.length);
      for (const parent of parents) this.link(parent);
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

  private rowsOf(relationship: string): number[] {
    const rows = this.routes.get(relationship) ?? [];
    if (rows.length === 0) this.routes.set(relationship, rows);
    return rows;
  }

  private link(parent: string | Place): void {
    if (typeof parent === 'string') {
      const { base, row } = parseRecordId(parent);
      this.parents.add(base, row);
    } else {
      const batch = parent[0] as StepBatch;
      this.parents.add(batch.identity.base, batch.rows[parent[1]]!);
    }
  }

  private fill(name: string, first: number, cell: Cell): void {
    const cells = this.cells(name);
    for (let row = first; row < this.size; row++) cells[row] = cell;
  }

  private append(json: string): void {
    if (this.copied) this.flush();
    this.pending += `${json}\n`;
    if (this.pending.length >= PIECE_LENGTH) this.flush();
  }

  private flush(): void {
    if (this.pending) this.pieces.push(Buffer.from(this.pending));
    if (this.copied) this.pieces.push(this.copied.written);
    this.pending = '';
    this.copied = undefined;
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
