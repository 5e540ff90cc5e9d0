import type { ValueObject } from '@millrace/records';
import type { Mode } from './store-settings.ts';

/** `conflict`: in insert mode, the key is taken by a different row. */
export type Outcome = 'inserted' | 'updated' | 'unchanged' | 'conflict';

export interface Folding {
  mode: Mode;
  /** The row after a record is written to it, or to none. */
  apply(row: ValueObject | undefined, record: ValueObject): ValueObject;
  isSame(a: ValueObject, b: ValueObject): boolean;
}

export interface Folded {
  /** For each record. */
  outcomes: Outcome[];
  /** The whole row after them, unless it stays as it is. */
  after?: ValueObject | undefined;
}

/** What writing the records of one key, one after the other, would do. */
export function fold(
  records: ValueObject[],
  stored: ValueObject | undefined,
  { mode, apply, isSame }: Folding,
): Folded {
  let row = stored;
  const outcomes = records.map((record): Outcome => {
    const [before, after] = [row, apply(row, record)];
    if (before && isSame(before, after)) return 'unchanged';
    if (before && mode === 'insert') return 'conflict';
    row = after;
    return before ? 'updated' : 'inserted';
  });
  if (row === stored) return { outcomes };
  const endsAsItWas = stored && row && records.length > 1 && isSame(stored, row);
  return endsAsItWas ? { outcomes: outcomes.fill('unchanged') } : { outcomes, after: row };
}
