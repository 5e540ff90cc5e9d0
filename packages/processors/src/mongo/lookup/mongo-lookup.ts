import { type FieldPath, formatPath, getIn, PathError, parsePath, stringify } from '@millrace/records';
import type { Context } from '../../context.ts';
import { Fault } from '../../fault.ts';
import type { Lookup, LookupService, Match } from '../../lookup/lookup-service.ts';
import { Connection } from '../client/connection.ts';
import { type Found, KeyFinder } from '../client/key-finder.ts';
import { combinations, type Key, type KeyId, keyId } from '../client/keys.ts';
import type { LookupConfig } from '../mongo-lookup-service.ts';
import { isPlainName, UNQUERYABLE } from '../settings.ts';
import { AnswerCache } from './answer-cache.ts';
import { SmallTable, type TableReader } from './small-table.ts';
import { spellings } from './spellings.ts';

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

/** For each key, what was found for the first of its spellings that is stored. */
function bestOf(candidates: Key[][], found: Map<KeyId, Found>): (Found | undefined)[] {
  return candidates.map((spelled) => {
    const stored = spelled.find((key) => found.has(keyId(key)));
    return stored && found.get(keyId(stored));
  });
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
    const table = new SmallTable(this.connection, finder, cacheFor);
    return new AnswerCache(cacheFor, writeCount, () => {
      const wholeTable = table.newReader();
      return (keys) => this.ask(finder, wholeTable, keys);
    });
  }

  private async ask(finder: KeyFinder, wholeTable: TableReader, keys: Key[]): Promise<(Match | null)[]> {
    const facts = await this.connection.facts();
    this.connection.warnIfMissing(facts);
    this.connection.warnIfUnindexed(facts, finder.fields);
    const candidates = keys.map((key) => combinations(key.map(spellings)));
    const table = await wholeTable(keys.length, facts);
    let best = table && bestOf(candidates, table);
    if (!best || best.some((found) => found?.several)) {
      best = bestOf(candidates, await finder.find(candidates.flat(), facts.collation));
    }
    return best.map((found) => (found ? this.toMatch(found) : null));
  }

  private toMatch({ document, several }: Found): Match | null {
    const { lookupValueField: path = [] } = this.config;
    const result = getIn(document, path);
    if (result !== undefined) return { json: stringify(result), several };
    const message = `A matching document in ${this.connection.namespace} has no ${formatPath(path)}, so its key counts as unmatched. If none has, check the Lookup Value Field.`;
    this.connection.warnOnce('value_field_missing', message);
    return null;
  }
}
