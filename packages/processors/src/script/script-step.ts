import { decodeValue, didYouMean, isObject, quote, RecordError, stringify, type Value } from '@millrace/records';
import { Base, MEMBER, REMOVED, type StepBatch } from '@millrace/records/batch';
import { abortable } from '../abortable.ts';
import type { ProcessorContext } from '../context.ts';
import type { Step } from '../define.ts';
import { keyOrder, Restorer, toSandbox } from './exactness.ts';
import { type Answer, type Outcome, Sandbox } from './sandbox.ts';
import type { ScriptConfig } from './script.ts';

const LINE = /\bscript:(\d+)/;

/** A record's top-level fields, each with its place in the index. */
function fieldsOf(base: Base, row: number): Map<string, number> {
  const { firstMember, members, names } = base.index;
  const fields = new Map<string, number>();
  for (let at = firstMember[row] as number; at < (firstMember[row + 1] as number); at += MEMBER) {
    fields.set(names[members[at] as number] as string, at);
  }
  return fields;
}

/** Most fields come back as they went in, and this tells so without making strings of them. */
function isSameText(a: Base, inA: number, b: Base, inB: number): boolean {
  const [start, end] = [a.index.members[inA + 2] as number, a.index.members[inA + 3] as number];
  const shift = (b.index.members[inB + 2] as number) - start;
  if (b.index.members[inB + 3] !== end + shift) return false;
  for (let at = start; at < end; at++) if (a.bytes[at] !== b.bytes[at + shift]) return false;
  return true;
}

/** Whether setting and removing fields can give this order: the kept ones as they were, and then the new. */
function isEditOf(before: Map<string, number>, after: string[]): boolean {
  const present = new Set(after);
  let at = 0;
  for (const name of before.keys()) if (present.has(name) && after[at++] !== name) return false;
  return true;
}

function failureOf({ error, stopped, stack = '' }: Outcome, { timeLimit, memoryLimit }: ScriptConfig): RecordError {
  const line = LINE.exec(stack)?.[1];
  // QuickJS notes its place only at steps that can throw, so a loop may be a line further on.
  const where = line ? ` ${stopped === 'time' ? 'near' : 'at'} line ${line}` : '';
  if (stopped === 'time') {
    const message = `The script was stopped${where} after ${timeLimit} ms. Mend the loop, or raise Time limit.`;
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
  edits?: [name: string, json: string][];
  records(): Value[];
}

export class ScriptStep implements Step {
  private readonly sandbox: Sandbox;
  private readonly relationships: string[];
  /** Attributes cost as much to hand over as a small record. */
  private readonly usesAttributes: boolean;

  constructor(
    private readonly config: ScriptConfig,
    private readonly context: ProcessorContext,
  ) {
    this.sandbox = new Sandbox(config.code, config);
    this.relationships = ['success', 'dropped', ...config.relationships];
    this.usesAttributes = /attributes|arguments|eval/.test(config.code);
    context.signal.addEventListener('abort', () => void this.close(), { once: true });
  }

  async onBatch(batch: StepBatch): Promise<void> {
    const { sandbox } = this;
    const texts = batch.texts();
    const inputs = texts.map((text, index) => {
      const attributes = this.usesAttributes ? JSON.stringify(batch.attributesOf(index)) : '';
      return `${toSandbox(text, sandbox.mark)}\n${attributes}`;
    });
    const answers = await abortable(sandbox.run(inputs), this.context.signal);
    const before = new Base(batch.toLines());
    // Wrapped, a list passes the same check of depth as a record does.
    const after = new Base(
      Buffer.from(answers.map(({ json }) => (json[0] === '{' ? json : `{"":${json}}`)).join('\n')),
    );
    const results: Result[] = [];
    for (const { row, reason } of after.index.problems) {
      batch.fail(row, 'script_result', `The script returned a record that cannot be kept: ${reason}.`);
    }
    batch.each((index) => {
      results[index] = this.resultOf(answers[index] as Answer, batch, index, [before, after]);
    });

    // Edited records leave before new ones, so to keep the order a batch has only one of the two kinds.
    const isRemade = results.some(({ edits }) => !edits);
    batch.each((index) => {
      const { relationship, attributes, edits, records } = results[index] as Result;
      if (isRemade && relationship !== 'dropped') {
        const parents = [batch.id(index)];
        for (const it of records())
          batch.emitted.addText(stringify(it), { relationship, parents, heirOf: [batch, index], attributes });
        return batch.useUp(index);
      }
      for (const [name, json] of edits ?? []) batch.setText(index, name, json);
      for (const name in attributes) batch.setAttribute(index, name, attributes[name]);
      batch.route(index, relationship);
    });
  }

  close(): Promise<void> {
    return this.sandbox.close();
  }

  private resultOf(
    { json, outcome = {} }: Answer,
    batch: StepBatch,
    index: number,
    [before, after]: [Base, Base],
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
    const attributes = outcome.attributes ? attributeChanges(batch.attributesOf(index), outcome.attributes, mark) : {};
    if (json === 'null' || json === '[]') {
      if (relationship === 'success' || relationship === 'dropped')
        return { relationship: 'dropped', attributes, edits: [], records: () => [] };
      throw new RecordError(
        'script_result',
        `The script chose "${relationship}", but returned no record to send there.`,
      );
    }

    const text = before.line(index).toString();
    const original = (): Value => decodeValue(text);
    const restorer = new Restorer(text, mark);
    const restored = (): Value[] => {
      const was = original();
      return [decodeValue(json)].flat().map((record) => {
        if (isObject(record)) return restorer.restore(record, was, '');
        throw new RecordError(
          'script_result',
          `The script returned ${quote(record).replace(mark, '')}. Return an object, a list of them, or null.`,
        );
      });
    };
    if (json[0] !== '{') {
      const records = restored();
      return { relationship, attributes, records: () => records };
    }

    const [old, fields] = [fieldsOf(before, index), fieldsOf(after, index)];
    const names = keyOrder([...fields.keys()], [...old.keys()]);
    const records = (): Value[] => [restorer.restore(decodeValue(json), original(), '')];
    if (!isEditOf(old, names)) return { relationship, attributes, records };
    const edits: Result['edits'] = [];
    for (const name of old.keys()) if (!fields.has(name)) edits.push([name, REMOVED]);
    for (const name of names) {
      const [was, is] = [old.get(name), fields.get(name) as number];
      if (was !== undefined && isSameText(before, was, after, is)) continue;
      const value = was === undefined ? undefined : before.value(was);
      const exact = stringify(restorer.restore(after.value(is), value, name));
      if (value === undefined || exact !== stringify(value)) edits.push([name, exact]);
    }
    return { relationship, attributes, edits, records };
  }
}
