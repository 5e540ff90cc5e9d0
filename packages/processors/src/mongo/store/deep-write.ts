import type { Entry } from '@millrace/sdk/kit/store/entries';
import type { Outcome } from '@millrace/sdk/kit/store/fold';
import type { Rules } from '@millrace/sdk/kit/units/rules';
import type { StoredDocument } from '../bson/index.ts';
import { copiesOf, type Found } from '../client/key-finder.ts';
import { BatchWrite, type Plan, type Target } from './batch-write.ts';
import { storesAlike } from './change.ts';
import { FieldMerges } from './field-merges.ts';
import type { Incoming } from './incoming.ts';
import { editOf, type FieldEdit, revision } from './revision.ts';

/**
 * Writes a batch whose records are merged into the stored documents by rules that the server does not know. Each write
 * adds to a list, or holds only if what it replaces is still as it was read, so what someone adds meanwhile stays.
 */
export class DeepWrite extends BatchWrite {
  private readonly fields: FieldMerges;
  private readonly isCollated: boolean;
  /** Fields that other programs have left in documents by mistake. */
  private readonly strays: string[];
  /** The copies as they were read for the last try. */
  private readonly tried = new Map<Entry, StoredDocument[]>();

  constructor(target: Target, incoming: Incoming, rules: Rules) {
    super(target, incoming);
    this.isCollated = target.facts.collation !== undefined;
    this.strays = rules.internal.filter((name) => name !== '_id');
    this.fields = new FieldMerges(rules, this.isCollated);
  }

  /** Every copy is brought up to date, so that a stale one cannot win when they are read together. */
  protected override plan(entry: Entry, found: Found | undefined): Plan {
    const copies = copiesOf(found);
    if (copies.length === 0) return this.planInsert(entry);
    if (this.hasLanded(entry, copies)) return { outcomes: entry.indexes.map(() => 'unchanged'), statements: [] };
    this.tried.set(entry, copies);
    const plans = copies.map((copy) => this.planUpdate(entry, copy));
    if (plans.length === 1) return plans[0] as Plan;
    const outcomes = entry.indexes.map((_, at) =>
      plans.some((plan) => plan.outcomes[at] === 'updated') ? 'updated' : 'unchanged',
    );
    return { outcomes, statements: plans.flatMap(({ statements }) => statements) };
  }

  /** Merging the same records a second time need not give the same document. */
  private hasLanded(entry: Entry, copies: StoredDocument[]): boolean {
    const before = this.tried.get(entry);
    return (
      before?.length === copies.length &&
      copies.every((copy, at) =>
        this.editsOf(entry, before[at] as StoredDocument).edits.every(({ name, value }) =>
          storesAlike(copy.get(name), value),
        ),
      )
    );
  }

  private planUpdate(entry: Entry, stored: StoredDocument): Plan {
    const { outcomes, edits } = this.editsOf(entry, stored);
    const removed = this.strays.filter((name) => stored.has(name));
    if (edits.length + removed.length === 0) return { outcomes, statements: [] };
    return { outcomes, statements: [revision(this.identityOf(entry.key, stored), stored, edits, removed)] };
  }

  private editsOf(entry: Entry, stored: StoredDocument): { outcomes: Outcome[]; edits: FieldEdit[] } {
    if (entry.indexes.length === 1) {
      const edits = this.fields.editsOf(stored, this.incoming.encode(entry));
      return { outcomes: [edits.length > 0 ? 'updated' : 'unchanged'], edits };
    }
    const { outcomes, after = [] } = this.fold(entry, stored.document);
    const changes = [...after].filter(([name, value]) => !storesAlike(stored.get(name), value));
    return { outcomes, edits: changes.map(([name, value]) => editOf(name, stored.get(name), value, this.isCollated)) };
  }
}
