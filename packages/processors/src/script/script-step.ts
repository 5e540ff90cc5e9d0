import {
  decodeValue,
  didYouMean,
  isObject,
  quote,
  RecordError,
  stringify,
  type Value,
  type ValueObject,
} from '@millrace/records';
import { Differences, type StepBatch } from '@millrace/records/batch';
import type { ProcessorContext, Step } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import { isIndex } from '@millrace/sdk/kit/values/index-names';
import { type FieldEdit, Restorer, toSandbox } from './exactness.ts';
import { type Answer, type Outcome, Sandbox } from './sandbox.ts';
import type { ScriptConfig } from './script.ts';
import { usedFields } from './used-fields.ts';

const NOTHING = Object.freeze({});
const FIRST_NAME = /^\{"(\d+)"/;
const LINE = /\bscript:(\d+)/;

function failureOf({ error, stopped, stack = '' }: Outcome, { timeLimit, memoryLimit }: ScriptConfig): RecordError {
  const line = LINE.exec(stack)?.[1];
  // QuickJS notes its place only at steps that can throw, so a loop may be a line further on.
  const where = line ? ` ${stopped === 'time' ? 'near' : 'at'} line ${line}` : '';
  if (stopped === 'time') {
    const message = `The script was stopped${where} after ${timeLimit} ms. Fix the loop, or raise Time limit.`;
    return new RecordError('script_timeout', message);
  }
  if (stopped === 'memory') {
    const message = `The script ran out of its ${Math.round(memoryLimit / 2 ** 20)} MB${where}. Use less, or raise Memory limit.`;
    return new RecordError('script_memory', message);
  }
  return new RecordError('script_error', `The script failed${where}: ${error?.replace(/(?<![.!?])$/, '.')}`);
}

function attributeChanges(before: Record<string, string>, after: Record<string, unknown>, mark: string): Changes {
  const changes: Changes = Object.create(null);
  for (const name of Object.keys(before)) changes[name] = undefined;
  for (const [name, value] of Object.entries(after)) {
    if (value !== null)
      changes[name] = (typeof value === 'string' ? value : JSON.stringify(value)).replaceAll(mark, '');
    if (Object.hasOwn(before, name) && changes[name] === before[name]) delete changes[name];
  }
  return changes;
}

type Changes = Record<string, string | undefined>;

/** What became of one record: new values for its fields, or else new records. */
interface Result {
  relationship: string;
  attributes: Changes;
  edits?: FieldEdit[];
  /** Absent if the script returned one object. */
  records?: Value[];
}

export class ScriptStep implements Step {
  private readonly sandbox: Sandbox;
  private readonly relationships: string[];
  /** Attributes cost as much to hand over as a small record. */
  private readonly usesAttributes: boolean;
  /** Reading and writing JSON is most of what the sandbox does, so it gets only these, if they are known. */
  private readonly fields: Set<string> | undefined;

  constructor(
    private readonly config: ScriptConfig,
    private readonly context: ProcessorContext,
  ) {
    this.sandbox = new Sandbox(config.code, config);
    this.relationships = ['success', 'dropped', ...config.relationships];
    this.usesAttributes = /attributes|arguments|eval/.test(config.code);
    this.fields = usedFields(config.code);
    context.signal.addEventListener('abort', () => void this.close(), { once: true });
  }

  async onBatch(batch: StepBatch): Promise<void> {
    const answers = await abortable(this.sandbox.run(this.inputOf(batch), batch.size), this.context.signal);
    // Wrapped, a list passes the same check of depth as a record does.
    const texts = answers.map(({ json }) => (json[0] === '{' ? json : `{"":${json}}`));
    const differences = new Differences(batch, texts);
    const results: Result[] = [];
    for (const { row, reason } of differences.problems) {
      batch.fail(row, 'script_result', `The script returned a record that cannot be kept: ${reason}.`);
    }
    batch.each((index) => {
      results[index] = this.resultOf(answers[index] as Answer, batch, index, differences);
    });

    // Edited records leave before new ones, so to keep the order a batch has only one of the two kinds.
    const isRemade = results.some(({ edits }) => !edits);
    batch.each((index) => {
      const { relationship, attributes, edits, records } = results[index] as Result;
      if (isRemade && relationship !== 'dropped') {
        const parents = [batch.id(index)];
        const restorer = new Restorer(differences, index, this.sandbox.mark);
        for (const it of records ?? [this.wholeRecord(answers[index] as Answer, edits, restorer)])
          batch.emitted.addText(stringify(it), { relationship, parents, heirOf: [batch, index], attributes });
        return batch.useUp(index);
      }
      for (const [name, json] of edits ?? []) {
        if (json === undefined) batch.remove(index, [name]);
        else batch.setText(index, name, json);
      }
      for (const name in attributes) batch.setAttribute(index, name, attributes[name]);
      batch.route(index, relationship);
    });
  }

  close(): Promise<void> {
    return this.sandbox.close();
  }

  private inputOf(batch: StepBatch): string {
    const inputs = batch.texts(this.fields).map((text, index) => {
      const attributes = this.usesAttributes ? JSON.stringify(batch.attributesOf(index)) : '';
      return `${toSandbox(text, this.sandbox.mark)}\n${attributes}`;
    });
    return inputs.join('\n');
  }

  private resultOf(
    { json, isInPlace = false, outcome = NOTHING }: Answer,
    batch: StepBatch,
    index: number,
    differences: Differences,
  ): Result {
    const { mark } = this.sandbox;
    for (const line of outcome.logs ?? []) this.context.log(line.replaceAll(mark, ''));
    if (outcome.error !== undefined || outcome.stopped) throw failureOf(outcome, this.config);
    const { route: relationship = 'success' } = outcome;
    if (!this.relationships.includes(relationship)) {
      const advice =
        relationship === 'failure' ? 'Throw an error instead.' : didYouMean(relationship, this.relationships);
      throw new RecordError(
        'script_route',
        `The script chose "${relationship}", which is not among its relationships. ${advice}`,
      );
    }
    const attributes = outcome.attributes
      ? attributeChanges(batch.attributesOf(index), outcome.attributes, mark)
      : NOTHING;
    if (json === 'null' || json === '[]') {
      if (relationship === 'success' || relationship === 'dropped')
        return { relationship: 'dropped', attributes, edits: [] };
      throw new RecordError(
        'script_result',
        `The script chose "${relationship}", but returned no record to send there.`,
      );
    }

    const restorer = new Restorer(differences, index, mark);
    if (json[0] !== '{') {
      const was = restorer.original();
      const records = [decodeValue(json)].flat().map((record) => {
        if (isObject(record)) return restorer.restore(record, was, '');
        throw new RecordError(
          'script_result',
          `The script returned ${quote(record).replace(mark, '')}. Return an object, a list of them, or null.`,
        );
      });
      return { relationship, attributes, records };
    }
    // An order that JavaScript has imposed is not the script's.
    const isEdit = this.isPart(isInPlace) || differences.keepsOrder(index) || isIndex(FIRST_NAME.exec(json)?.[1] ?? '');
    return {
      relationship,
      attributes,
      edits: isEdit ? restorer.edits(isInPlace ? this.fields : undefined) : undefined,
    };
  }

  /** The one object that the script returned, as a whole record. */
  private wholeRecord({ json, isInPlace }: Answer, edits: FieldEdit[] | undefined, restorer: Restorer): Value {
    if (this.isPart(isInPlace)) return edited(restorer.original(), edits ?? []);
    return restorer.restore(decodeValue(json), restorer.original(), '');
  }

  private isPart(isInPlace = false): boolean {
    return isInPlace && this.fields !== undefined;
  }
}

function edited(record: ValueObject, edits: FieldEdit[]): ValueObject {
  for (const [name, json] of edits) {
    if (json === undefined) record.delete(name);
    else record.set(name, decodeValue(json));
  }
  return record;
}
