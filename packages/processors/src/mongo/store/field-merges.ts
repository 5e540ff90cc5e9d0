import type { Rules } from '@millrace/sdk/kit/units/rules';
import { addedItems, type Difference, type Field, type StoredDocument } from '../bson/index.ts';
import { storesAlike } from './change.ts';
import { Addition, editOf, type FieldEdit, Replacement } from './revision.ts';

interface Merge extends Difference {
  edit: FieldEdit | undefined;
}

const isSame = (a: Field | undefined, b: Field | undefined): boolean => (a && b ? a.equals(b) : a === b);

/** Merges lone records into their documents field by field, so that only lists and objects that differ are decoded. */
export class FieldMerges {
  /** By name. A run stamps the same lists and objects on every record, and finds those of the last run stored. */
  private readonly latest = new Map<string, Merge>();

  constructor(
    private readonly rules: Rules,
    private readonly isCollated: boolean,
  ) {}

  editsOf(stored: StoredDocument, record: Buffer): FieldEdit[] {
    const edits: FieldEdit[] = [];
    for (const { over, under } of stored.differences(record)) {
      const edit = over.isContainer || under?.isList ? this.merge(under, over) : new Replacement(over);
      if (edit) edits.push(edit);
    }
    return edits;
  }

  private merge(under: Field | undefined, over: Field): FieldEdit | undefined {
    const { name } = over;
    const latest = this.latest.get(name);
    if (latest && isSame(over, latest.over) && isSame(under, latest.under)) return latest.edit;
    const edit = this.mergeAnew(name, under, over);
    this.latest.set(name, { under, over, edit });
    return edit;
  }

  private mergeAnew(name: string, under: Field | undefined, over: Field): FieldEdit | undefined {
    const key = under?.isList && over.isList && !this.isCollated && this.rules.itemKey?.(name);
    const added = key && addedItems(under, over, key);
    if (added) return added.length > 0 ? new Addition(under, added) : undefined;
    const old = under?.value;
    const value = this.rules.mergeField(name, old, over.value);
    return storesAlike(old, value) ? undefined : editOf(name, old, value, this.isCollated);
  }
}
