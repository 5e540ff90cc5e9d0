import {
  decodeValue,
  ExactNumber,
  isNumber,
  numberFromText,
  stringify,
  type Value,
  type ValueObject,
} from '@millrace/records';
import type { Differences } from '@millrace/records/batch';
import { canonicalDecimal } from '@millrace/sdk/kit/values/decimal-text';
import { isIndex } from '@millrace/sdk/kit/values/index-names';

/** A number that may be beyond a double. */
const MAYBE_HUGE = /[:,[]\s*-?(?:\d{16}|[\d.]+[eE])/;
/** A number that JavaScript may spell otherwise. */
const MAYBE_RESPELT = /[:,[]\s*(?:-0|-?(?:[\d.]{16}|[\d.]+[eE]|\d+\.\d*0\b|0\.0{6}))/;
const WHOLE = /^-?\d+$/;

/** Undefined removes the field. */
export type FieldEdit = [name: string, json: string | undefined];

const NONE = new Map<string, Value>();

function mapScalars(value: Value, change: (scalar: Value) => Value): Value {
  if (Array.isArray(value)) return value.map((item) => mapScalars(item, change));
  if (!(value instanceof Map)) return change(value);
  return new Map(Array.from(value, ([name, item]) => [name, mapScalars(item, change)]));
}

/** A scalar as a script gets it. A big integer is a BigInt; a number that a double would make infinite is text. */
function asSeen(scalar: Value, mark: string): Value {
  if (!isNumber(scalar)) return scalar;
  const [text, number] = [String(scalar), Number(scalar)];
  if (!Number.isSafeInteger(number) && WHOLE.test(text)) return mark + text;
  return Number.isFinite(number) ? number : text;
}

/** A record as the driver takes it: after a `!` if it has BigInts to revive. */
export function toSandbox(text: string, mark: string): string {
  if (!MAYBE_HUGE.test(text)) return text;
  return `!${stringify(mapScalars(decodeValue(text), (scalar) => asSeen(scalar, mark)))}`;
}

/** Gives back to what a script returns the spellings and the order of keys that JavaScript does not keep. */
export class Restorer {
  /** The record's numbers, by their double alone if it rounds them, and by their field's name and their double. */
  private spellings: ReadonlyMap<string, Value | undefined> | undefined;

  constructor(
    private readonly differences: Differences,
    private readonly index: number,
    private readonly mark: string,
  ) {}

  /** The record as it came. */
  original(): ValueObject {
    return decodeValue(this.differences.textBefore(this.index)) as ValueObject;
  }

  /** What sets and removes fields to give the script's result. It could remove only the fields that it was `given`. */
  edits(given: ReadonlySet<string> | undefined): FieldEdit[] {
    const edits: FieldEdit[] = [];
    for (const [name, was, value] of this.differences.of(this.index, given)) {
      const json = value === undefined ? value : stringify(this.restore(value, was, name));
      if (was === undefined || json !== stringify(was)) edits.push([name, json]);
    }
    return edits;
  }

  /** `was` is what the record had in the same place, and `name` is that of the nearest field. */
  restore(value: Value, was: Value | undefined, name: string): Value {
    if (Array.isArray(value)) {
      return value.map((item, at) => this.restore(item, Array.isArray(was) ? was[at] : undefined, name));
    }
    if (value instanceof Map) {
      const old = was instanceof Map ? was : new Map<string, Value>();
      const names = keyOrder([...value.keys()], [...old.keys()]);
      return new Map(names.map((key) => [key, this.restore(value.get(key) as Value, old.get(key), key)]));
    }
    if (isNumber(was) && asSeen(was, this.mark) === value) return was;
    if (typeof value === 'string') {
      return value.startsWith(this.mark) ? numberFromText(value.slice(this.mark.length)) : value;
    }
    if (typeof value !== 'number') return value;
    // It may have been moved, as by sorting a list.
    this.spellings ??= MAYBE_RESPELT.test(this.differences.textBefore(this.index))
      ? spellingsIn(this.original(), '', new Map())
      : NONE;
    if (this.spellings === NONE) return value;
    return this.spellings.get(`${name}:${value}`) ?? this.spellings.get(`${value}`) ?? value;
  }
}

/** JavaScript moves keys such as "2024" to the front, so an object that has any keeps the order that it had. */
function keyOrder(names: string[], old: string[]): string[] {
  if (!isIndex(names[0] ?? '')) return names;
  const present = new Set(names);
  return [...new Set([...old.filter((name) => present.has(name)), ...names])];
}

function spellingsIn(
  value: Value,
  name: string,
  found: Map<string, Value | undefined>,
): Map<string, Value | undefined> {
  if (Array.isArray(value)) for (const item of value) spellingsIn(item, name, found);
  else if (value instanceof Map) for (const [key, item] of value) spellingsIn(item, key, found);
  else if (isNumber(value)) {
    const double = `${Number(value)}`;
    const isRounded = value instanceof ExactNumber && canonicalDecimal(value.text) !== canonicalDecimal(double);
    for (const key of [`${name}:${double}`, ...(isRounded ? [double] : [])]) {
      // Of two spellings, neither is known to be the right one.
      found.set(key, !found.has(key) || String(found.get(key)) === String(value) ? value : undefined);
    }
  }
  return found;
}
