import {
  type FieldPath,
  type Json,
  type JsonObject,
  parsePath,
  plainText,
  RecordError,
  type Scalar,
  toJson,
} from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { type Expression, Template } from '@millrace/records/languages';
import type { ProcessorContext } from './context.ts';
import { Fault } from './fault.ts';
import { recordText, recordValue } from './record-value.ts';

/** A parsed path, as a `fieldPath()` setting gives, or its text, such as `customer.email`. */
type Path = FieldPath | string;

const stepsOf = (path: Path): FieldPath => (typeof path === 'string' ? parsePath(path) : path);

/** One record of a batch. Reading decodes one field, and writing leaves the others' bytes alone. */
export class RecordView {
  constructor(
    private readonly batch: StepBatch,
    private readonly index: number,
  ) {}

  /** A copy of the field. A number that JavaScript would round or respell is an ExactNumber. */
  get(path: Path): Json | undefined {
    const value = this.batch.get(this.index, stepsOf(path));
    return value === undefined ? value : toJson(value);
  }

  has(path: Path): boolean {
    return this.batch.get(this.index, stepsOf(path)) !== undefined;
  }

  /** Creates missing parents. Undefined removes the field. */
  set(path: Path, value: Scalar | object | undefined): void {
    if (value === undefined) this.remove(path);
    else if (typeof value === 'string' || typeof value === 'boolean') this.batch.set(this.index, stepsOf(path), value);
    else this.batch.set(this.index, stepsOf(path), recordValue(value));
  }

  remove(path: Path): void {
    this.batch.remove(this.index, stepsOf(path));
  }

  /** A copy of the whole record, which costs far more than reading a few fields. */
  toObject(): JsonObject {
    return toJson(this.batch.record(this.index)) as JsonObject;
  }

  attribute(name: string): string | undefined {
    return this.batch.attribute(this.index, name);
  }

  setAttribute(name: string, value: string | undefined): void {
    this.batch.setAttribute(this.index, name, value === undefined ? value : String(value));
  }

  /** What a `template()` or an `expression()` setting gives for it. */
  evaluate(expression: Expression): Json | undefined {
    const value = expression.value(this.batch, this.index);
    return value === undefined ? value : toJson(value);
  }

  /** As `evaluate`, as text. A path that selects nothing, or null, gives undefined. */
  text(expression: Expression): string | undefined {
    if (expression instanceof Template) return expression.text(this.batch, this.index);
    const value = expression.value(this.batch, this.index);
    return value == null ? undefined : plainText(value);
  }

  /** Whether a `condition()` setting holds for it. */
  test(condition: Expression): boolean {
    return condition.test(this.batch, this.index);
  }

  /** Sends it to this relationship, not to `success`. */
  route(relationship: string): void {
    this.batch.route(this.index, relationship);
  }

  /** Sends it to this relationship as well. */
  copy(relationship: string): void {
    this.batch.copy(this.index, relationship);
  }

  /** Sends it to `failure` as it arrived. */
  fail(code: string, message: string): void {
    this.batch.fail(this.index, code, message);
  }

  /** Ends it, and sends on these records as its children. With none, it goes on as it is. */
  replaceWith(records: Iterable<object>, relationship = 'success'): void {
    const { batch, index } = this;
    const texts = Array.from(records, recordText);
    if (texts.length === 0 || batch.hasFailed(index)) return;
    for (const text of texts) {
      batch.emitted.addText(text, { relationship, parents: [batch.id(index)], heirOf: [batch, index] });
    }
    batch.useUp(index);
  }
}

/** Visits the records in turn. Whatever is thrown, but for a Fault, fails that record alone. */
export async function visitRecords<Config>(
  onRecord: (record: RecordView, config: Config, context: ProcessorContext) => unknown,
  config: Config,
  context: ProcessorContext,
  batch: StepBatch,
): Promise<void> {
  const { signal } = context;
  for (let index = 0; index < batch.size; index++) {
    try {
      const work = onRecord(new RecordView(batch, index), config, context);
      if (work instanceof Promise) await work.then(() => signal.throwIfAborted());
    } catch (error) {
      if (error instanceof Fault || signal.aborted) throw error;
      const code = error instanceof RecordError ? error.code : 'processor_error';
      batch.fail(index, code, context.conceal(error instanceof Error ? error.message : String(error)));
    }
  }
}
