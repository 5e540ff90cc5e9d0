// Batches as processors see them. These are the classes of index.ts, without what tells how records lie in bytes.
import type { FieldPath } from '../path.ts';
import * as layout from './index.ts';

export { Differences } from './differences.ts';
export { GROUP_ATTRIBUTE, LISTED_PARENTS, type NewRecordOptions } from './new-records.ts';
export { type CellSource, RecordCells } from './record-cells.ts';
export { checkDepth } from './scanner.ts';
export { MAX_DEPTH } from './skip.ts';
export { type CellForm, tabbedToJsonLines } from './tabbed-lines.ts';

type Layout =
  'base' | 'rows' | 'fields' | 'attributes' | 'select' | 'overlaid' | 'toBase' | 'toEdit' | 'toArrival' | 'identity';

/** A member, with each batch that it gives or takes as a processor sees that. */
type Opaque<Member> = Member extends (...given: infer Given) => layout.StepBatch
  ? (...given: Given) => StepBatch
  : Member extends (...given: infer Given) => layout.Batch
    ? (...given: Given) => Batch
    : Member extends layout.NewRecords
      ? NewRecords
      : Member;
type Public<Class> = { [Name in keyof Class as Exclude<Name, Layout>]: Opaque<Class[Name]> };

/** Records to read. Methods take an index from 0 to `size`. */
export interface Batch extends Public<layout.Batch> {}
/** A batch as a processor works on it. Reads see earlier edits. A record goes to `success` unless told otherwise. */
export interface StepBatch extends Public<layout.StepBatch> {}
/** Gathers records that a processor makes. */
export interface NewRecords extends Public<layout.NewRecords> {}

export const Batch: Public<Pick<typeof layout.Batch, 'of' | 'ofLines' | 'ofValidLines' | 'ofAttributes'>> =
  layout.Batch;
export const StepBatch = layout.StepBatch as unknown as {
  new (batch: Batch, identity: layout.BatchIdentity): StepBatch;
  draftOf(batch: Batch): StepBatch;
};
export const NewRecords: new () => NewRecords = layout.NewRecords;

export interface Lines extends Public<layout.Lines> {}
export const Lines = layout.Lines as unknown as {
  of(batch: Batch): Lines;
  ofBytes(bytes: Buffer): Lines;
  withGaps(batch: StepBatch, path: FieldPath, isWanted: (index: number) => boolean): Lines;
};
export { LineWriter } from './lines.ts';
