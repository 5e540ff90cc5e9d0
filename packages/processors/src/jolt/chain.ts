import { isJsonObject } from '@millrace/flow';
import { didYouMean, type Json, PathError, RecordError, type Value } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { Refusal, Template } from '@millrace/records/languages';
import { cardinality, defaults, remove, sortKeys } from './edits.ts';
import { modify, overwrite, whereAbsent, whereNull } from './modify.ts';
import { EXPRESSION, expressionMark, Run, type Transform } from './run.ts';
import { shift } from './shift.ts';
import { objectOf, SpecError } from './spec.ts';

const OPERATIONS = new Map<string, (spec: Json | undefined) => Transform>([
  ['shift', (spec) => shift(objectOf(spec))],
  ['default', (spec) => defaults(objectOf(spec))],
  ['remove', (spec) => remove(objectOf(spec))],
  ['cardinality', (spec) => cardinality(objectOf(spec))],
  ['sort', () => sortKeys],
  ['modify-overwrite', (spec) => modify(objectOf(spec), overwrite)],
  ['modify-default', (spec) => modify(objectOf(spec), whereNull)],
  ['modify-define', (spec) => modify(objectOf(spec), whereAbsent)],
]);

const EXAMPLE = '{"operation": "shift", "spec": {"old": "new"}}';

/** A list of operations, compiled. */
export class Chain {
  readonly templates: Template[] = [];
  private readonly transforms: Transform[];
  private expressions = 0;

  /** Throws a SpecError that says where the fault is. */
  constructor(spec: Json) {
    if (!Array.isArray(spec) || spec.length === 0)
      throw new SpecError(`Give a list of operations, such as [${EXAMPLE}].`);
    this.transforms = spec.map((entry, at) => {
      try {
        return this.compile(entry);
      } catch (error) {
        if (!(error instanceof SpecError)) throw error;
        const place = error.keys.length > 0 ? `, at ${error.keys.map((key) => `"${key}"`).join(' > ')}` : '';
        throw new SpecError(`Operation ${at + 1}${place}: ${error.message}`.replace(EXPRESSION, '${...}'));
      }
    });
  }

  private compile(entry: Json): Transform {
    if (!isJsonObject(entry) || typeof entry.operation !== 'string')
      throw new SpecError(`Give an object such as ${EXAMPLE}.`);
    const name = entry.operation.replace(/^(modify-\w+)-beta$/, '$1');
    const compile = OPERATIONS.get(name);
    if (!compile) throw new SpecError(`There is no operation "${name}". ${didYouMean(name, OPERATIONS.keys())}`);
    return compile(this.marked(entry.spec ?? null));
  }

  /** Puts a mark in the place of each expression, so that neither it nor its result is taken for Jolt's syntax. */
  private marked(spec: Json): Json {
    if (typeof spec === 'string') return this.markedText(spec);
    if (Array.isArray(spec)) return spec.map((item) => this.marked(item));
    if (!isJsonObject(spec)) return spec;
    return Object.fromEntries(Object.entries(spec).map(([key, item]) => [this.markedText(key), this.marked(item)]));
  }

  private markedText(text: string): string {
    if (!text.includes('${')) return text;
    try {
      const template = new Template(text);
      this.templates.push(template);
      return template.parts.map((it) => (typeof it === 'string' ? it : expressionMark(this.expressions++))).join('');
    } catch (error) {
      throw error instanceof PathError ? new SpecError(`In "${text}": ${error.message}.`) : error;
    }
  }

  /** Expressions read the record at `index`. Throws a RecordError. */
  apply(input: Value, context: Value, batch: Batch, index: number): Value {
    const results: string[] = [];
    const note = (result: string): string => {
      results.push(result);
      return '';
    };
    for (const template of this.templates) template.text(batch, index, note);
    const run = new Run(results, context);
    try {
      return this.transforms.reduce((value, transform) => transform(value, run), run.copy(input));
    } catch (error) {
      throw error instanceof Refusal ? new RecordError('jolt_failed', error.message) : error;
    }
  }
}
