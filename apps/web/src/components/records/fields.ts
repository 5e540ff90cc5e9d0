import {
  type Change,
  formatPath,
  getIn,
  isObject,
  parsePath,
  plainText,
  sameValue,
  type Value,
} from '@millrace/records';

export type Mark = 'added' | 'removed' | 'changed';

export const MARK_SIGNS: Record<Mark, string> = { added: '+', removed: '−', changed: '~' };

export function markOf({ before, after }: Omit<Change, 'path'>): Mark {
  if (before === undefined) return 'added';
  return after === undefined ? 'removed' : 'changed';
}

/** A field as one line of a tree. */
export interface FieldRow {
  path: string;
  name: string;
  depth: number;
  value: Value;
  /** Undefined unless it has fields of its own. */
  open: boolean | undefined;
}

/** A whole record has fields even if they happen to spell a typed value. */
function childrenOf(value: Value, isRecord = false): [string, Value][] {
  if (Array.isArray(value)) return value.map((item, index) => [String(index), item]);
  return value instanceof Map && (isRecord || isObject(value)) ? [...value] : [];
}

const OPEN_DEPTH = 2;
const OPEN_CHILDREN = 12;

/** A record's visible lines. Shallow, short containers start open; `isToggled` turns either default round. */
export function fieldRows(record: Value, isToggled: (path: string) => boolean, above: string[] = []): FieldRow[] {
  return childrenOf(record, above.length === 0).flatMap(([name, value]) => {
    const steps = [...above, name];
    const path = formatPath(steps);
    const size = childrenOf(value).length;
    const open = size > 0 ? (above.length < OPEN_DEPTH && size <= OPEN_CHILDREN) !== isToggled(path) : undefined;
    return [{ path, name, depth: above.length, value, open }, ...(open ? fieldRows(value, isToggled, steps) : [])];
  });
}

/** A record's cells by path. Nested objects are spread out; a list stays one cell. */
function cellsOf(record: Value, above: string[] = []): [string, Value][] {
  return childrenOf(record, above.length === 0).flatMap(([name, value]): [string, Value][] =>
    isObject(value) && value.size > 0 ? cellsOf(value, [...above, name]) : [[formatPath([...above, name]), value]],
  );
}

export interface Cell {
  value: Value | undefined;
  before?: Value;
  mark?: Mark;
}

/** With `before`, each cell says how it differs, and removed fields have cells too. */
export function markedCells(record: Value, before: Value | undefined): Map<string, Cell> {
  const cells = new Map<string, Cell>(cellsOf(record).map(([path, value]) => [path, { value }]));
  if (before === undefined) return cells;
  const earlier = new Map(cellsOf(before));
  for (const path of new Set([...cells.keys(), ...earlier.keys()])) {
    const [was, value] = [earlier.get(path), cells.get(path)?.value];
    // An object that is empty on one side only is a cell there, but what changed is its fields.
    const isSpread = isObject(was ?? value) && isObject(getIn(was === undefined ? before : record, parsePath(path)));
    if (isSpread || sameValue(was, value)) continue;
    cells.set(path, { value, before: was, mark: markOf({ before: was, after: value }) });
  }
  return cells;
}

/** The search that finds this value in this field. Quotes keep `"42"` apart from `42`. */
export function whereFor(path: string, value: Value): string {
  const text = typeof value === 'string' ? `"${value}"` : plainText(value);
  // A search is split at its first equals sign.
  return path.includes('=') ? text : `${path} = ${text}`;
}
