import type { Batch } from '../batch/public.ts';
import type { Mentions } from '../language/cursor.ts';
import { childOf, type Field, placeOf, RecordField, type Records, remembering } from '../language/selection.ts';
import { type FieldPath, PathError, parsePath } from '../path.ts';
import type { Value } from '../value.ts';
import { holds, pathFunctions } from './functions.ts';
import { type InEachItem, type Parsed, parseRecordPath } from './parse.ts';

/** A compiled path. Where a method takes `current`, that is what `.` means; by default, the record. */
export class RecordPath implements Mentions {
  readonly reads: FieldPath[];
  readonly usesCurrent: boolean;
  /** The same path as plain steps, if it names exactly one field. Batches read and write those fastest. */
  readonly simple: FieldPath | undefined;
  /** A filter, or a function of many values, may read the record's other fields once for each item. */
  private readonly mayRepeatReads: boolean;

  constructor(
    readonly source: string,
    private readonly parsed: Parsed & Mentions,
    /** For a dotted path: a record with a field of this whole name, as tables have, means that field. */
    readonly wholeName?: string,
  ) {
    this.reads = parsed.reads;
    this.usesCurrent = parsed.usesCurrent;
    this.mayRepeatReads = !parsed.steps?.length && /\[|\*|\/\//.test(source);
    this.simple = parsed.steps?.length ? (parsed.steps as unknown as FieldPath) : undefined;
  }

  /** Whether it selects fields, which can be written and removed, or computes a value, or tests something. */
  get kind(): Parsed['kind'] {
    return this.parsed.kind;
  }

  get inEachItem(): InEachItem | undefined {
    return this.parsed.inEachItem;
  }

  /** `simple`, unless some of these records may have a field of the path's whole name. */
  simpleIn(batch: Batch): FieldPath | undefined {
    const { wholeName } = this;
    return wholeName !== undefined && batch.mayHaveField(wholeName) ? undefined : this.simple;
  }

  select(records: Records, index: number, current?: Field): Field[] {
    const root = new RecordField(this.mayRepeatReads ? remembering(records) : records, index);
    return this.parsed.evaluate(current ?? root, root);
  }

  /** Each selected value. An absent field is null. */
  values(records: Records, index: number): Value[] {
    return this.select(records, index).map(({ value }) => value ?? null);
  }

  /** The selected value, a list of them if there are several, or undefined if there is none. */
  value(records: Records, index: number, current?: Field): Value | undefined {
    if (this.simple) return records.get(index, this.placeIn(records, index, this.simple));
    const fields = this.select(records, index, current);
    if (fields.length === 1) return fields[0]?.value;
    const present = fields.filter(({ value }) => value !== undefined);
    return present.length > 1 ? present.map(({ value }) => value as Value) : present[0]?.value;
  }

  /** The steps to each selected field, present or not. The record itself has no steps. */
  places(records: Records, index: number, current?: Field): (readonly string[])[] {
    return this.simple
      ? [this.placeIn(records, index, this.simple)]
      : this.select(records, index, current).map(placeOf);
  }

  /** A comparison or filter must hold. Any other path must select something that is not null or false. */
  test(records: Records, index: number): boolean {
    const fields = this.select(records, index);
    return this.kind === 'test' ? holds(fields) : fields.some(({ value }) => value != null && value !== false);
  }

  private placeIn(records: Records, index: number, steps: FieldPath): FieldPath {
    const { wholeName } = this;
    return wholeName !== undefined && records.get(index, [wholeName]) !== undefined ? [wholeName] : steps;
  }
}

/** Throws a PathError with the column. */
export function compileRecordPath(text: string): RecordPath {
  return new RecordPath(text, parseRecordPath(text));
}

/** Whether text is meant as a RecordPath, well formed or not. `price(EUR)` is not. */
export function looksLikeRecordPath(text: string): boolean {
  if (/^(\/|\.\.?($|[/[]| *[=!<>]))/.test(text)) return true;
  const [, name, pathInside] = /^([a-zA-Z]\w*)\((\s*(?:\w+\(\s*)*(?:\/|\.[./,)]))?/.exec(text) ?? [];
  return name !== undefined && (pathInside !== undefined || pathFunctions.has(name));
}

/** A dotted path or a RecordPath. Throws a PathError with the column. */
export function compileFieldPath(text: string): RecordPath {
  // Where nothing but a field can be meant, names with spaces need no quotes.
  const isSpacedNames = text.includes(' ') && /^(\/[^/[\]()'"*=!<>.]+)+$/.test(text);
  if (looksLikeRecordPath(text) && !isSpacedNames) return compileRecordPath(text);
  const wildcard = /\[\*\]|\.\*(\.|$)/.exec(text);
  if (wildcard) throw new PathError('A path with * starts with a slash, as in /items[*]/sku', wildcard.index + 2);
  const path = parsePath(text);
  const steps = [...path];
  const wholeName = steps.length > 1 && !text.startsWith('/') ? text : undefined;
  return new RecordPath(
    text,
    {
      at: 0,
      kind: 'place',
      steps,
      reads: [path],
      usesCurrent: false,
      evaluate(_, root) {
        const whole = wholeName === undefined ? undefined : childOf(root, wholeName);
        return [whole?.value === undefined ? steps.reduce(childOf, root) : whole];
      },
    },
    wholeName,
  );
}
