import { type FieldPath, formatPath, getIn, PathError, parsePath, stringify } from '@millrace/records';
import { type Context, Fault } from '@millrace/sdk';
import type { Lookup, LookupService, Match } from '@millrace/sdk/kit/lookup/lookup-service';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import { isPlainName, UNQUERYABLE } from '@millrace/sdk/kit/mongo/settings';
import type { StoredDocument } from '../bson/index.ts';
import { type Found, KeyFinder } from '../client/key-finder.ts';
import { combinations, type Key, type KeyId, keyId } from '../client/keys.ts';
import { spellings } from '../client/spellings.ts';
import type { LookupConfig } from '../mongo-lookup-service.ts';
import { AnswerCache } from './answer-cache.ts';
import { SmallTable, type TableReader } from './small-table.ts';

function storedPathOf(field: string): FieldPath {
  let reason = UNQUERYABLE;
  try {
    const path = parsePath(field);
    if (path.every(isPlainName)) return path;
  } catch (error) {
    if (!(error instanceof PathError)) throw error;
    reason = `${error.message}.`;
  }
  throw new Fault('key_field_invalid', `The lookup key "${field}" cannot be used. ${reason}`);
}

/** What is there for the first of a key's spellings that is stored. */
function bestOf<Item>(key: Key, stored: Map<KeyId, Item>): Item | undefined {
  const own = stored.get(keyId(key));
  if (own !== undefined) return own;
  return candidatesOf(key)
    .map((candidate) => stored.get(keyId(candidate)))
    .find((item) => item !== undefined);
}

function candidatesOf(key: Key): Key[] {
  return combinations(key.map(spellings));
}

export class MongoLookup implements LookupService {
  private readonly connection: Connection;
  private readonly caches = new Map<string, AnswerCache>();

  constructor(
    private readonly config: LookupConfig,
    private readonly context: Context,
  ) {
    this.connection = new Connection(config, context);
  }

  by(fields: readonly string[]): Lookup {
    const name = JSON.stringify(fields);
    const cache = this.caches.get(name) ?? this.newCache(fields.map(storedPathOf));
    this.caches.set(name, cache);
    return (columns) => cache.lookUp(columns);
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private newCache(paths: FieldPath[]): AnswerCache {
    const { cacheFor, lookupValueField, projection } = this.config;
    const only = lookupValueField && isPlainName(lookupValueField[0]) ? [lookupValueField[0]] : undefined;
    const finder = new KeyFinder(this.connection, paths, { only, projection });
    const writeCount = (): number => this.context.writeCount(this.connection.resource);
    const table = new SmallTable(this.connection, finder, (stored) => this.resultOf(stored), cacheFor);
    return new AnswerCache(cacheFor, writeCount, (remember) => {
      const wholeTable = table.newReader(remember);
      return {
        expect: async (keys) => wholeTable(keys, await this.connection.facts()),
        ask: (keys) => this.ask(finder, wholeTable, keys),
      };
    });
  }

  private async ask(finder: KeyFinder, wholeTable: TableReader, keys: Key[]): Promise<(Match | null)[]> {
    const facts = await this.connection.facts();
    this.connection.warnIfMissing(facts);
    this.connection.warnIfUnindexed(facts, finder.fields);
    const table = await wholeTable(0, facts);
    const known = keys.map((key) => (table ? bestOf(key, table) : null));
    const unsettled = keys.filter((_, at) => known[at] === null);
    const found = await finder.find(unsettled.flatMap(candidatesOf), facts.collation);
    return keys.map((key, at) => (known[at] === null ? this.toMatch(bestOf(key, found)) : (known[at] ?? null)));
  }

  private resultOf(stored: StoredDocument): string | undefined {
    const path = this.config.lookupValueField;
    const result = path ? getIn(stored.get(path[0]), path, 1) : stored.document;
    return result === undefined ? undefined : stringify(result);
  }

  private toMatch(found: Found | undefined): Match | null {
    if (!found) return null;
    const json = this.resultOf(found.stored);
    if (json !== undefined) return { json, several: found.several };
    const path = this.config.lookupValueField ?? [];
    const message = `A matching document in ${this.connection.namespace} has no ${formatPath(path)}, so its key counts as unmatched. If none has, check the Lookup Value Field.`;
    this.connection.warnOnce('value_field_missing', message);
    return null;
  }
}
