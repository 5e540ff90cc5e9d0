import { MAX_DEPTH, NEWLINE } from '../../batch/index.ts';
import { type FieldPath, formatPath } from '../../path.ts';
import type { Cut, Window } from '../cut.ts';
import { FormatError } from '../format.ts';
import {
  BACKSLASH,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  ItemFinder,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from './items.ts';

// Walks through the JSON that surrounds the records, and keeps nothing of it but the way that leads to them.

/** For each open container: an array's index, an object's key, or null before the key. */
type Steps = (number | string | null)[];

export type Place = {
  steps: Steps;
  /** Within the array of records. */
  isInside: boolean;
  isFound: boolean;
  /** The first array that was passed, to suggest. */
  seen?: string;
};

const pathOf = (steps: Steps): string => formatPath(steps.map((step) => (typeof step === 'number' ? '*' : `${step}`)));

class Walker {
  at = 0;
  lines = 0;

  constructor(
    private readonly bytes: Buffer,
    readonly steps: Steps,
  ) {}

  /** Moves to the start of the next value and gives its first byte, or undefined if the bytes run out. */
  toValue(): number | undefined {
    const { bytes, steps } = this;
    for (; this.at < bytes.length; this.at++) {
      const byte = bytes[this.at] as number;
      const last = steps.length - 1;
      const step = steps[last];
      if (byte === NEWLINE) this.lines++;
      else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) steps.pop();
      else if (byte === COMMA && last >= 0) steps[last] = typeof step === 'number' ? step + 1 : null;
      else if (byte === QUOTE && step === null) {
        const end = this.textEnd();
        if (end < 0) return undefined;
        steps[last] = keyOf(bytes.toString('utf8', this.at, end));
        this.at = end - 1;
      } else if (byte > 0x20 && byte !== COLON && byte !== COMMA) return byte;
    }
    return undefined;
  }

  /** Enters a container, or passes a text or one character of another value. False if that takes more bytes. */
  pass(byte: number): boolean {
    if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) this.steps.push(byte === OPEN_ARRAY ? 0 : null);
    if (this.steps.length > MAX_DEPTH)
      throw new FormatError('too_deep', `It is nested more than ${MAX_DEPTH} levels deep.`);
    const end = byte === QUOTE ? this.textEnd() : this.at + 1;
    if (end >= 0) this.at = end;
    return end >= 0;
  }

  private textEnd(): number {
    const { bytes } = this;
    for (let at = this.at + 1; at < bytes.length; at++) {
      if (bytes[at] === QUOTE) return at + 1;
      if (bytes[at] === BACKSLASH) at++;
    }
    return -1;
  }
}

function keyOf(json: string): string {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}

/** The path of an array of several objects that takes up most of the object that the bytes start with. */
export function wrappedArray(bytes: Buffer): string | undefined {
  if (bytes.lastIndexOf(OPEN_ARRAY, bytes.length >> 1) < 0) return undefined;
  const walker = new Walker(bytes, []);
  const { steps } = walker;
  let array: { path: string; start: number; depth: number; objects: number } | undefined;
  for (;;) {
    const byte = steps.length < MAX_DEPTH ? walker.toValue() : undefined;
    const isWithin = array && typeof steps[array.depth] === 'number';
    if (array && array.objects > 1 && walker.at - array.start > bytes.length / 2) return array.path;
    if (byte === undefined) return undefined;
    if (!isWithin)
      array =
        byte === OPEN_ARRAY ? { path: pathOf(steps), start: walker.at, depth: steps.length, objects: 0 } : undefined;
    else if (array && byte === OPEN_OBJECT && steps.length === array.depth + 1) array.objects++;
    if (!walker.pass(byte)) return undefined;
  }
}

/** Cuts the items of each array at the path, in which `*` is any step. An object there is one record. */
export function cutAtPath(
  window: Window<Place>,
  path: FieldPath,
  cutItems: (window: Window<Place>) => Cut<string> | undefined,
): Cut<Place> | undefined {
  const { bytes, isLast, state = { steps: [], isInside: false, isFound: false } } = window;
  if (state.isInside) {
    const cut = cutItems(window);
    // An array that the file's end cut short has been reported, with all that is open around it.
    const steps =
      isLast && cut?.length === bytes.length && !/\]$/.test(bytes.toString('latin1', bytes.length - 1))
        ? []
        : state.steps;
    return cut && { ...cut, state: { ...state, steps, isInside: cut.state === 'inside' } };
  }
  const place = { ...state, steps: [...state.steps] };
  const walker = new Walker(bytes, place.steps);
  const { steps } = walker;
  for (let byte = walker.toValue(); byte !== undefined; byte = walker.toValue()) {
    const { at, lines } = walker;
    if (steps.length === path.length && path.every((step, depth) => step === '*' || step === `${steps[depth]}`)) {
      if (byte === OPEN_ARRAY) return { length: at + 1, lines, state: { ...place, isInside: true, isFound: true } };
      if (byte === OPEN_OBJECT) {
        const finder = new ItemFinder(bytes);
        const end = finder.end(at);
        if (end < 0) break;
        return {
          length: end,
          lines: lines + finder.lines,
          state: { ...place, isFound: true },
          detail: [at, end, lines],
        };
      }
      if (byte === QUOTE || /[-\dtf]/.test(String.fromCharCode(byte))) {
        const problem = `On line ${window.line + lines}, ${formatPath(path)} is not an array or an object`;
        throw new FormatError('records_not_found', `${problem}. Check recordsPath.`);
      }
      place.isFound = true;
    }
    if (byte === OPEN_ARRAY && steps.length > 0) place.seen ??= pathOf(steps);
    if (!walker.pass(byte)) break;
  }
  if (walker.at > 0) return { length: walker.at, lines: walker.lines, state: place };
  if (isLast && steps.length > 0) {
    const problem = `The JSON around the records breaks off on line ${window.line}`;
    throw new FormatError('truncated_json', `${problem}, so the file may have been cut short.`);
  }
  if (!isLast || place.isFound) return undefined;
  const hint = place.seen ? `There is an array at ${place.seen}. ` : '';
  throw new FormatError('records_not_found', `It has nothing at ${formatPath(path)}. ${hint}Check recordsPath.`);
}
