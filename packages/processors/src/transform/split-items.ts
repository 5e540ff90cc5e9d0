import { type FieldPath, PathError, parsePath, stringify } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';

/** The field that a path takes its items from: `items` for `/items[*]/sku`. Functions and `//sku` have none. */
export function listPlaceOf({ simple, kind, source }: RecordPath): FieldPath | undefined {
  if (simple || kind !== 'place') return simple;
  const [plainStart = ''] = source.split(/\[(?!\d+\])|\/[*/]/);
  try {
    return plainStart.startsWith('/') ? parsePath(plainStart) : undefined;
  } catch (error) {
    if (error instanceof PathError) return undefined;
    throw error;
  }
}

/** The JSON text of each item. A selected list gives its items, unless `[*]`, a range or a filter chose it as one. */
export function itemsOf(batch: Batch, index: number, path: RecordPath): string[] {
  const simple = path.simpleIn(batch);
  const texts = simple && batch.itemTexts(index, simple);
  if (texts) return texts;
  const choosesItems = /\]$/.test(path.source) && !/\[-?\d+\]$/.test(path.source);
  return path.select(batch, index).flatMap(({ value, parent }) => {
    if (choosesItems && Array.isArray(parent?.value)) return stringify(value ?? null);
    return value == null ? [] : (Array.isArray(value) ? value : [value]).map((item) => stringify(item));
  });
}
