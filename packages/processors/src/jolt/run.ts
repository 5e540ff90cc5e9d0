import { isScalar, RecordError, type Value, type ValueObject } from '@millrace/records';
import { MAX_DEPTH } from '@millrace/records/batch';

export type Container = Value[] | ValueObject;

/** An operation. It may change its input, which is the run's own copy. */
export type Transform = (input: Value, run: Run) => Value;

const MOST_BYTES = 128 * 2 ** 20;
/** What a value or a list's padding takes, besides its text. */
const VALUE_BYTES = 8;

/** Stands in a spec's text for the expression of that number. The marks are code points that Unicode leaves unused. */
export const EXPRESSION = /\ufdd0(\d+)\ufdd1/g;
export const expressionMark = (number: number): string => `\ufdd0${number}\ufdd1`;
export const hasExpression = (text: string): boolean => text.includes('\ufdd0');

/** One record's way through the operations. A spec can copy each part many times, so what it makes is counted. */
export class Run {
  private bytes = 0;

  constructor(
    /** What the spec's expressions give for this record. */
    private readonly results: readonly string[],
    readonly context: Value,
  ) {}

  spend(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > MOST_BYTES)
      throw new RecordError('record_too_large', 'The spec makes over 128 MB of this record. Split the record first.');
  }

  /** A text of the spec, with its expressions' results. */
  fill(text: string): string {
    return hasExpression(text) ? text.replace(EXPRESSION, (_all, at: string) => this.results[Number(at)] ?? '') : text;
  }

  copy(value: Value, isOfSpec = false, depth = 0): Value {
    if (isScalar(value)) {
      const scalar = isOfSpec && typeof value === 'string' ? this.fill(value) : value;
      this.spend(VALUE_BYTES + (typeof scalar === 'string' ? scalar.length : 0));
      return scalar;
    }
    if (depth > MAX_DEPTH)
      throw new RecordError('too_deep', `The new record would nest deeper than the limit of ${MAX_DEPTH} levels.`);
    this.spend(VALUE_BYTES);
    if (Array.isArray(value)) return value.map((item) => this.copy(item, isOfSpec, depth + 1));
    const copy: ValueObject = new Map();
    for (const [key, item] of value) {
      this.spend(key.length);
      copy.set(key, this.copy(item, isOfSpec, depth + 1));
    }
    return copy;
  }

  /** Makes a list at least this long, with nulls. */
  pad(list: Value[], length: number): void {
    this.spend(Math.max(0, length - list.length) * VALUE_BYTES);
    while (list.length < length) list.push(null);
  }

  /** In a list, the key is an index. */
  put(container: Container, key: string, value: Value): void {
    if (Array.isArray(container)) {
      this.pad(container, Number(key));
      container[Number(key)] = value;
    } else {
      this.spend(key.length);
      container.set(key, value);
    }
  }
}

export const isIndex = (key: string): boolean => /^\d+$/.test(key);

export function keysOf(container: Container): string[] {
  return Array.isArray(container) ? container.map((_, index) => String(index)) : [...container.keys()];
}

export function childOf(container: Container, key: string): Value | undefined {
  if (!Array.isArray(container)) return container.get(key);
  return isIndex(key) ? container[Number(key)] : undefined;
}
