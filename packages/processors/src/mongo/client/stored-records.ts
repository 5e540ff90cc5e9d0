import type { Value, ValueObject } from '@millrace/records';
import type { Context } from '@millrace/sdk';
import { isKeyValue, keyId } from '@millrace/sdk/kit/keys/keys';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { ConnectionConfig } from '@millrace/sdk/kit/mongo/settings';
import { folded, type Rules, withoutInternal } from '@millrace/sdk/kit/units/rules';
import { copiesOf, KeyFinder } from './key-finder.ts';

/** Reads whole records by key. Several documents with one key give one record. */
export class StoredRecords {
  private readonly connection: Connection;
  private readonly finder: KeyFinder;

  constructor(
    config: ConnectionConfig,
    private readonly rules: Rules,
    context: Context,
  ) {
    this.connection = new Connection(config, context);
    this.finder = new KeyFinder(this.connection, rules.key, { everyCopy: true, anySpelling: true });
  }

  /** For each key in its place. One that is no single value, such as an operator, finds nothing. */
  async find(keys: Value[][]): Promise<(ValueObject | undefined)[]> {
    const { connection, finder, rules } = this;
    const facts = await connection.facts();
    connection.warnIfUnindexed(facts, finder.fields);
    const ids = keys.map((key) => (key.every(isKeyValue) ? keyId(key) : undefined));
    const distinct = new Map(keys.flatMap((key, at) => (ids[at] === undefined ? [] : [[ids[at], key]])));
    const found = await finder.find([...distinct.values()], facts.collation);
    return ids.map((id) => {
      const match = id === undefined ? undefined : found.get(id);
      const [first, ...others] = copiesOf(match).map(({ document }) => document);
      return first && withoutInternal(folded([first, ...others], rules), rules);
    });
  }

  async warnIfMissing(): Promise<void> {
    this.connection.warnIfMissing(await this.connection.facts());
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}
