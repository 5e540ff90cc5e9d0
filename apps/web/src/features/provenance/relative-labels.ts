import { decodeValue, sameValue } from '@millrace/records';
import { markedCells } from '../../components/records/fields.ts';
import { spell } from '../../components/records/value-text.tsx';
import type { Relative } from './lineage-layout.ts';

const LABEL_FIELDS = 4;

/** A few fields of each relative, by id. Siblings share much, so the fields that tell them apart come first. */
export function relativeLabels(relatives: Relative[]): Map<string, string> {
  const family = relatives.flatMap(({ id, record }) =>
    record === undefined ? [] : [{ id, cells: markedCells(decodeValue(record), undefined) }],
  );
  return new Map(
    family.map(({ id, cells }) => {
      const telling = [...cells].filter(([path, { value }]) =>
        family.some((other) => !sameValue(other.cells.get(path)?.value, value)),
      );
      const fields = (telling.length > 0 ? telling : [...cells]).slice(0, LABEL_FIELDS);
      return [id, fields.map(([path, { value }]) => `${path}: ${spell(value, { bare: true })}`).join(', ') || '{}'];
    }),
  );
}
