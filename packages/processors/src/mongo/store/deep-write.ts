import { RecordError, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Rules } from '@millrace/sdk/kit/units/rules';
import type { StoredDocument } from '../bson/index.ts';
import { copiesOf, type Found } from '../client/key-finder.ts';
import { type KeyId, keyId } from '../client/keys.ts';
import { type Attempt, BatchWrite, type Target } from './batch-write.ts';
import { type Outcome, storesAlike } from './change.ts';
import type { Entry, Incoming } from './entries.ts';
import { FieldMerges } from './field-merges.ts';
import { editOf, type FieldEdit, revision } from './revision.ts';
import { insertion, type Statement } from './statements.ts';

interface Plan {
  entry: Entry;
  outcomes: Outcome[];
  statements: Statement[];
  /** As they were read. None, if the key is new. */
  copies: StoredDocument[];
  refusal?: RecordError;
}

const statementsOf = ({ statements }: Plan): Statement[] => statements;

/** The top-level fields in which `next` differs. A stored `_id` never changes. */
function changesTo(document: ValueObject, next: ValueObject): ValueObject {
  const changes: ValueObject = new Map();
  for (const [name, value] of next)
    if (name !== '_id' && !storesAlike(document.get(name), value)) changes.set(name, value);
  return changes;
}

/**
 * Writes a batch whose records are merged into the stored documents by rules that the server does not know. Each write
 * adds to a list, or holds only if what it replaces is still as it was read, so what someone adds meanwhile stays.
 */
export class DeepWrite extends BatchWrite {
  private readonly fields: FieldMerges;
  private readonly isCollated: boolean;
  /** Fields that other programs have left in documents by mistake. */
  private readonly strays: string[];

  constructor(
    target: Target,
    batch: StepBatch,
    private readonly rules: Rules,
  ) {
    super(target, batch);
    this.isCollated = target.facts.collation !== undefined;
    this.strays = rules.internal.filter((name) => name !== '_id');
    this.fields = new FieldMerges(rules, this.isCollated);
  }

  override async write(entries: Entry[], attempt: Attempt): Promise<void> {
    const found = attempt === 'blind' ? undefined : await this.read(entries);
    let plans = entries.map(this.planMerge.bind(this, found));
    for (let tries = 1; plans.length > 0; tries++) {
      this.checkTries(tries);
      plans = await this.replan(await this.carryOut(plans));
    }
  }

  /** Answers with the plans that another writer may have got in the way of. */
  private async carryOut(plans: Plan[]): Promise<Plan[]> {
    const { refusals, doubtful } = await this.send(plans.flatMap(statementsOf));
    const unsure: Plan[] = [];
    for (const plan of plans) {
      const refusal = plan.refusal ?? plan.statements.map((statement) => refusals.get(statement)).find(Boolean);
      // A key that is still new when it is read again was refused by another unique index.
      const lostRace = refusal && plan.copies.length === 0 && this.mayHaveLostRace(plan.entry, refusal);
      if (refusal && !lostRace) await this.narrow(plan.entry, refusal);
      else if (lostRace || plan.statements.some((statement) => doubtful.has(statement))) unsure.push(plan);
      else this.settle(plan.entry, plan.outcomes);
    }
    return unsure;
  }

  private async replan(unsure: Plan[]): Promise<Plan[]> {
    const found = await this.read(unsure.map(({ entry }) => entry));
    return unsure.flatMap(({ entry, outcomes, copies: before }) => {
      const copies = copiesOf(found.get(keyId(entry.key)));
      const hasLanded =
        before.length > 0 &&
        copies.length === before.length &&
        copies.every((copy, at) =>
          this.editsOf(entry, before[at] as StoredDocument).edits.every(({ name, value }) =>
            storesAlike(copy.get(name), value),
          ),
        );
      if (!hasLanded) return this.planMerge(found, entry);
      this.settle(entry, outcomes);
      return [];
    });
  }

  private planMerge(found: Map<KeyId, Found> | undefined, entry: Entry): Plan {
    const copies = copiesOf(found?.get(keyId(entry.key)));
    if (copies.length > 0) this.metStored = true;
    try {
      return copies.length > 0 ? this.planUpdate(entry, copies) : this.planInsert(entry);
    } catch (error) {
      if (error instanceof RecordError) return { entry, outcomes: [], statements: [], copies: [], refusal: error };
      throw error;
    }
  }

  private planInsert(entry: Entry): Plan {
    const [first, ...later] = entry.records as [Incoming, ...Incoming[]];
    if (later.length === 0 && this.target.unique) {
      return { entry, outcomes: ['inserted'], statements: [insertion(first.encode())], copies: [] };
    }
    const start = first.document;
    const { outcomes, changes } = this.mergeInto(start, later);
    const statement = this.insertionOf(entry, new Map([...start, ...changes]));
    return { entry, outcomes: ['inserted', ...outcomes], statements: [statement], copies: [] };
  }

  /** Every copy is brought up to date, so that a stale one cannot win when they are read together. */
  private planUpdate(entry: Entry, copies: StoredDocument[]): Plan {
    const [stored] = copies as [StoredDocument];
    if (copies.length === 1) {
      const { outcomes, edits } = this.editsOf(entry, stored);
      const removed = this.strays.filter((name) => stored.has(name));
      const statements =
        edits.length + removed.length > 0 ? [revision(this.identityOf(entry.key, stored), stored, edits, removed)] : [];
      return { entry, outcomes: edits.length > 0 ? outcomes : outcomes.fill('unchanged'), statements, copies };
    }
    const plans = copies.map((copy) => this.planUpdate(entry, [copy]));
    const outcomes = entry.records.map((_, at) =>
      plans.some((plan) => plan.outcomes[at] === 'updated') ? 'updated' : 'unchanged',
    );
    return { entry, outcomes, statements: plans.flatMap(statementsOf), copies };
  }

  private editsOf({ records }: Entry, stored: StoredDocument): { outcomes: Outcome[]; edits: FieldEdit[] } {
    if (records.length === 1) {
      const edits = this.fields.editsOf(stored, (records[0] as Incoming).encode());
      return { outcomes: [edits.length > 0 ? 'updated' : 'unchanged'], edits };
    }
    const { outcomes, changes } = this.mergeInto(stored.document, records);
    const edits = Array.from(changes, ([name, value]) => editOf(name, stored.get(name), value, this.isCollated));
    return { outcomes, edits };
  }

  private mergeInto(start: ValueObject, records: Incoming[]): { outcomes: Outcome[]; changes: ValueObject } {
    let document = start;
    const outcomes = records.map((record): Outcome => {
      const before = document;
      document = this.rules.merge(before, record.document);
      return changesTo(before, document).size > 0 ? 'updated' : 'unchanged';
    });
    return { outcomes, changes: changesTo(start, document) };
  }
}
