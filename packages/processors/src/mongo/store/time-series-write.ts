import { RecordError, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Rules } from '@millrace/sdk/kit/units/rules';
import { encodeDocument, type StoredDocument, toDocument } from '../bson/index.ts';
import { copiesOf, type Found } from '../client/key-finder.ts';
import { type KeyId, keyId, valueId } from '../client/keys.ts';
import { BatchWrite, type Target } from './batch-write.ts';
import { applied, changeOf, type Outcome, storesAlike } from './change.ts';
import { idAfter } from './derived-ids.ts';
import type { Entry } from './entries.ts';
import { deletion, insertion, type Statement } from './statements.ts';

const KEYED_BY_ID =
  'A time series cannot change a document and keep its _id. Give the store a key, such as the time and the meta field.';

interface Plan {
  entry: Entry;
  outcomes: Outcome[];
  insert?: Statement | undefined;
  outdated: StoredDocument[];
  refusal?: RecordError;
}

const idOf = (stored: StoredDocument): KeyId => valueId(stored.get('_id') ?? null);

/**
 * A time series takes no update of a measurement, and no transaction. So a changed document is inserted anew and the
 * old one then deleted. The new `_id` follows from the old, by which a batch that is repeated finishes the job.
 */
export class TimeSeriesWrite extends BatchWrite {
  constructor(
    target: Target,
    batch: StepBatch,
    /** Given for a deep merge. */
    private readonly rules: Rules | undefined,
  ) {
    super(target, batch);
  }

  override async write(entries: Entry[]): Promise<void> {
    const found = await this.read(entries, true);
    const plans = entries.map((entry): Plan => {
      try {
        return this.planOf(entry, found.get(keyId(entry.key)));
      } catch (error) {
        if (error instanceof RecordError) return { entry, outcomes: [], outdated: [], refusal: error };
        throw error;
      }
    });
    const { refusals } = await this.send(plans.flatMap(({ insert }) => insert ?? []));
    for (const plan of plans) plan.refusal ??= plan.insert && refusals.get(plan.insert);
    await this.deleteOutdated(plans.filter(({ refusal }) => !refusal));
    for (const { entry, outcomes, refusal } of plans) {
      if (refusal) await this.narrow(entry, refusal);
      else this.settle(entry, outcomes);
    }
  }

  private async deleteOutdated(plans: Plan[]): Promise<void> {
    const statements = plans.map(({ entry, outdated }) =>
      outdated.map((it) => deletion(this.identityOf(entry.key, it))),
    );
    const { refusals } = await this.send(statements.flat());
    for (const [at, plan] of plans.entries())
      plan.refusal = statements[at]?.map((it) => refusals.get(it)).find(Boolean);
  }

  private planOf(entry: Entry, found: Found | undefined): Plan {
    const copies = copiesOf(found);
    const ids = new Set(copies.map(idOf));
    const outdated = copies.length > 1 ? copies.filter((copy) => ids.has(valueId(idAfter(idOf(copy))))) : [];
    const [stored, another] = copies.filter((copy) => !outdated.includes(copy));
    if (stored) this.metStored = true;
    if (another) this.warnOfDuplicates();
    const { outcomes, document } = this.resultOf(entry, stored?.document);
    if (!document) return { entry, outcomes, outdated };
    if (!stored) return { entry, outcomes, outdated, insert: insertion(encodeDocument(toDocument(document))) };
    if (this.target.finder.fields.includes('_id')) throw new RecordError('write_refused', KEYED_BY_ID);
    const successor = new Map<string, Value>(document).set('_id', idAfter(idOf(stored)));
    return {
      entry,
      outcomes,
      outdated: [...outdated, stored],
      insert: insertion(encodeDocument(toDocument(successor))),
    };
  }

  /** The whole document after the entry's records, unless it stays as it is. */
  private resultOf(
    entry: Entry,
    stored: ValueObject | undefined,
  ): { outcomes: Outcome[]; document?: ValueObject | undefined } {
    const { rules } = this;
    const { mode } = this.target;
    if (!rules) {
      const { outcomes, document } = changeOf(entry, stored, mode);
      return { outcomes, document: document && stored ? applied(stored, document, mode) : document };
    }
    let document = stored;
    const outcomes = entry.records.map(({ document: record }): Outcome => {
      const before = document;
      document = before ? applied(before, rules.merge(before, record), 'replace') : record;
      return !before ? 'inserted' : storesAlike(before, document) ? 'unchanged' : 'updated';
    });
    return { outcomes, document: storesAlike(stored, document) ? undefined : document };
  }
}
