import {
  type Arrival,
  Base,
  Batch,
  ByteWriter,
  type Edit,
  mapCells,
  type PackedColumns,
  type PackedRows,
  packColumns,
  packRows,
  unpackColumns,
  unpackRows,
} from '@millrace/records/layout';
import { compress, uncompress } from '../storage/compression.ts';
import type { LogRef } from '../storage/ports.ts';

// The log has three kinds of entry, each compressed: a base's bytes, a trace and a snapshot.

/** A step of a trace. */
export type StepRef = [trace: string, step: number];

/** What one commit did to one batch. */
export interface Trace {
  id: string;
  time: number;
  version: number;
  /** Absent in traces of data folders that earlier releases wrote. */
  run?: number;
  /** Where the batch came from: a queue's snapshot in the log or, for a replay, one of its own. */
  input?: LogRef | Snapshot;
  steps: TraceStep[];
}

export type StepKind = 'source' | 'step' | 'sink' | 'retried' | 'replayed' | 'dropped';

/** Where a relationship's records went: to these processors, or to one of three ends. */
export type Destination = string[] | 'held' | 'discarded' | 'delivered';

export type Lineage = Pick<Arrival, 'parents' | 'pool' | 'groups'>;

export interface TraceStep {
  processor: string;
  kind: StepKind;
  ms: number;
  base: string;
  rows: PackedRows;
  /** The earlier step whose output it took. With neither this nor `arrival`, it took the trace's input. */
  from?: number;
  /** Set where the records came into being. */
  arrival?: Lineage & { attributes: PackedColumns };
  /** The records were dropped because another run reads them again. */
  isSuperseded?: boolean | undefined;
  edit: PackedEdit;
  destinations: [relationship: string, destination: Destination][];
}

interface PackedEdit {
  fields: PackedColumns;
  attributes: PackedColumns;
  errors: PackedColumns;
  routes: [relationship: string, rows: PackedRows][];
}

/** A batch where it waits in a queue. It has the whole overlay, so that loading it takes no walk through history. */
export interface Snapshot {
  base: string;
  rows: PackedRows;
  fields: PackedColumns;
  attributes: PackedColumns;
  origin?: StepRef;
  /** Given if the base is known to be that many valid records. */
  validLines?: number | undefined;
}

export function packEdit({ fields, attributes, errors, routes }: Edit, rows: readonly number[]): PackedEdit {
  return {
    fields: packColumns(fields, rows),
    attributes: packColumns(attributes, rows),
    errors: packColumns(errors, routes.get('failure') ?? []),
    routes: Array.from(routes, ([relationship, routed]) => [relationship, packRows(routed)]),
  };
}

export function unpackEdit(packed: PackedEdit, rows: readonly number[]): Edit {
  const routes = new Map(packed.routes.map(([relationship, routed]) => [relationship, unpackRows(routed)]));
  return {
    fields: unpackColumns(packed.fields, rows),
    attributes: unpackColumns(packed.attributes, rows),
    errors: unpackColumns(packed.errors, routes.get('failure') ?? []),
    routes,
  };
}

export function takeSnapshot(batch: Batch, base: string, origin: StepRef | undefined): Snapshot {
  const { rows, fields, attributes } = batch;
  return {
    base,
    rows: packRows(rows),
    fields: packColumns(fields, rows),
    attributes: packColumns(attributes, rows),
    origin,
    validLines: batch.base.validLines,
  };
}

export function restoreSnapshot(snapshot: Snapshot, base: Base): Batch {
  const rows = unpackRows(snapshot.rows);
  return new Batch(base, rows, unpackColumns(snapshot.fields, rows), unpackColumns(snapshot.attributes, rows));
}

/** The snapshot of some of its rows, with nothing left of the others. */
export function narrowSnapshot(snapshot: Snapshot, rows: PackedRows): Snapshot {
  const narrow = (columns: PackedColumns): PackedColumns =>
    packColumns(unpackColumns(columns, unpackRows(snapshot.rows)), unpackRows(rows));
  return { ...snapshot, rows, fields: narrow(snapshot.fields), attributes: narrow(snapshot.attributes) };
}

/** JSON has no such character. Cells follow an entry's JSON, each column after one, so they need no second escaping. */
const BEFORE_CELLS = '\0';

function withCells(content: Trace | Snapshot, replace: (cells: string) => string): Trace | Snapshot {
  const map = (columns: PackedColumns): PackedColumns => mapCells(columns, replace);
  if (!('steps' in content)) return { ...content, fields: map(content.fields), attributes: map(content.attributes) };
  const steps = content.steps.map(({ arrival, edit, ...step }) => ({
    ...step,
    ...(arrival && { arrival: { ...arrival, attributes: map(arrival.attributes) } }),
    edit: { ...edit, fields: map(edit.fields), attributes: map(edit.attributes), errors: map(edit.errors) },
  }));
  return { ...content, steps };
}

function bytesOf(content: Trace | Snapshot): Buffer {
  const columns: string[] = [];
  const outline = withCells(content, (cells) => {
    columns.push(cells);
    return '';
  });
  const writer = new ByteWriter(columns.reduce((room, { length }) => room + 3 * length, 2 ** 14));
  writer.text(JSON.stringify(outline));
  for (const cells of columns) {
    writer.text(BEFORE_CELLS);
    writer.text(cells);
  }
  return writer.written;
}

export function encodeEntry(content: Trace | Snapshot | Base): Buffer {
  return compress(content instanceof Base ? content.bytes : bytesOf(content));
}

export function decodeBase(entry: Uint8Array, validLines?: number): Base {
  return new Base(uncompress(entry), validLines);
}

export function decodeEntry<Content extends Trace | Snapshot>(entry: Uint8Array): Content {
  const [outline, ...columns] = uncompress(entry).toString().split(BEFORE_CELLS);
  let next = 0;
  // Format 1 has the cells in the outline.
  return withCells(JSON.parse(outline as string), (cells) => columns[next++] ?? cells) as Content;
}

/** What a trace is filed under that only makes records from a base's, so that a search need not read it. */
export const asParent = (base: string): string => `${base}+`;
