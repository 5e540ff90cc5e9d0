import { RecordError, type Value } from '@millrace/records';
import { valueId } from '@millrace/sdk/kit/keys/keys';
import type { Entry } from '@millrace/sdk/kit/store/entries';
import type { Result } from '@millrace/sdk/kit/store/keyed-store';
import { type StoredDocument, toDocument } from '../bson/index.ts';
import { copiesOf, type Found } from '../client/key-finder.ts';
import { BatchWrite, type Plan } from './batch-write.ts';
import { idAfter } from './derived-ids.ts';
import { deletion, insertion, send } from './statements.ts';

const KEYED_BY_ID =
  'A time series cannot change a document and keep its _id. Give the store a key, such as the time and the meta field.';

const idOf = (stored: StoredDocument): Value => stored.get('_id') ?? null;

/**
 * A time series takes no update of a measurement, and no transaction. So a changed document is inserted anew and the
 * old one then deleted. The new `_id` follows from the old, by which a batch that is repeated finishes the job.
 */
export class TimeSeriesWrite extends BatchWrite {
  override async write(entries: Entry[]): Promise<Result[]> {
    const plans = await this.plans(entries, false, true);
    for (const command of ['insert', 'delete']) {
      const steps = plans.map((plan) =>
        plan instanceof RecordError ? [] : plan.statements.filter((it) => it.command === command),
      );
      const { refusals } = await send(this.target.connection, steps.flat());
      for (const [at, statements] of steps.entries())
        for (const statement of statements) plans[at] = refusals.get(statement) ?? (plans[at] as Plan);
    }
    return plans.map((plan) => (plan instanceof RecordError ? plan : plan.outcomes));
  }

  protected override plan(entry: Entry, found: Found | undefined): Plan {
    const copies = copiesOf(found);
    const ids = new Set(copies.map((copy) => valueId(idOf(copy))));
    const outdated = copies.length > 1 ? copies.filter((copy) => ids.has(valueId(idAfter(idOf(copy))))) : [];
    const [stored, another] = copies.filter((copy) => !outdated.includes(copy));
    if (another) this.warnOfDuplicates();
    const { outcomes, after } = this.fold(entry, stored?.document);
    if (stored && after) {
      if (this.target.finder.fields.includes('_id')) throw new RecordError('write_refused', KEYED_BY_ID);
      after.set('_id', idAfter(idOf(stored)));
      outdated.push(stored);
    }
    const deletions = outdated.map((it) => deletion(this.identityOf(entry.key, it)));
    return { outcomes, statements: after ? [insertion(toDocument(after)), ...deletions] : deletions };
  }
}
