import { type FieldPath, formatPath, isObject, type Value } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import type { Context } from './context.ts';

const folded = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

/** The name that differs from the wanted one only in letter case, spaces, dashes and underscores. */
export function lookalike(wanted: string, names: Iterable<string>): string | undefined {
  return [...names].find((name) => name !== wanted && folded(name) === folded(wanted));
}

function spellingIn(value: Value | undefined, [step, ...rest]: readonly string[]): string[] | undefined {
  if (step === undefined) return [];
  if (!isObject(value)) return undefined;
  const name = value.has(step) ? step : lookalike(step, value.keys());
  const inner = name === undefined ? undefined : spellingIn(value.get(name), rest);
  return inner && [name as string, ...inner];
}

/** Gives a function to show batches to. It warns of a path that the first of them lacks, but has in another spelling. */
export function watchSpelling(paths: readonly FieldPath[], context: Context): (batch: Batch) => void {
  let unchecked = paths;
  return (batch) => {
    if (batch.size === 0) return;
    for (const path of unchecked) {
      const spelling = spellingIn(batch.record(0), path);
      if (!spelling || batch.column(path).some((value) => value !== undefined)) continue;
      const message = `No record so far has the field "${formatPath(path)}". Did you mean "${formatPath(spelling)}"?`;
      context.warn('field_not_found', message);
    }
    unchecked = [];
  };
}
