import { stringify } from '../json-text.ts';
import type { JsonObject, ValueObject } from '../value.ts';
import { Base } from './base.ts';
import { Batch } from './batch.ts';
import type { Cell, Column } from './column.ts';

export interface NewRecordOptions {
  /** Default `success`. */
  relationship?: string;
  /** The ids of the records that it was made from. */
  parents?: readonly string[];
  attributes?: Readonly<Record<string, string>>;
}

/** Records with a base of their own, on their way into the flow. */
export interface Arrival {
  batch: Batch;
  routes: Map<string, readonly number[]>;
  /** Per row, the ids of the records that it was made from. */
  parents?: (readonly string[])[];
}

/** Gathers records that a processor makes, and encodes them once. */
export class NewRecords {
  private readonly lines: string[] = [];
  private readonly routes = new Map<string, number[]>();
  private readonly parents: (readonly string[])[] = [];
  private readonly attributes = new Map<string, Cell[]>();

  get size(): number {
    return this.lines.length;
  }

  add(record: ValueObject | JsonObject, options?: NewRecordOptions): void {
    this.addText(stringify(record), options);
  }

  /** Adds an object that is already JSON text on one line. */
  addText(json: string, { relationship = 'success', parents = [], attributes = {} }: NewRecordOptions = {}): void {
    const row = this.lines.push(json) - 1;
    this.parents.push(parents);
    const rows = this.routes.get(relationship);
    if (rows) rows.push(row);
    else this.routes.set(relationship, [row]);
    for (const [name, value] of Object.entries(attributes)) {
      const cells = this.attributes.get(name) ?? [];
      cells[row] = JSON.stringify(value);
      this.attributes.set(name, cells);
    }
  }

  toArrival(): Arrival {
    const rows = this.lines.map((_, row) => row);
    const attributes = new Map<string, Column>();
    for (const [name, cells] of this.attributes) {
      const [first] = cells;
      attributes.set(name, first !== undefined && rows.every((row) => cells[row] === first) ? first : cells);
    }
    const batch = new Batch(new Base(Buffer.from(this.lines.join('\n'))), rows, undefined, attributes);
    return { batch, routes: this.routes, ...(this.parents.some((ids) => ids.length > 0) && { parents: this.parents }) };
  }
}
