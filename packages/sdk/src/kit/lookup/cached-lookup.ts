import { stringify, type Value } from '@millrace/records';
import { z } from 'zod';
import type { Context } from '../../contract/context.ts';
import { recordValue } from '../../contract/record-value.ts';
import { duration, fieldPath, setting } from '../../contract/settings.ts';
import { isKeyValue, type Key, type KeyId, keyId, valueId } from '../keys/keys.ts';
import { bestMatch, keySpellings } from '../keys/spellings.ts';
import type { KeyColumn, Lookup, LookupService, Match } from './lookup-service.ts';

/** Roughly the bytes that the answers of one cache may take, and what each takes besides its text. */
const CAPACITY = 32_000_000;
const ENTRY_SIZE = 120;

export const lookupValueFieldSetting = setting(
  z
    .string()
    .transform((text) => text.trim() || undefined)
    .pipe(fieldPath().optional())
    .optional(),
  'Lookup Value Field',
  'The field of the matching document that becomes the result. Leave it empty for the whole document.',
  { placeholder: 'The whole document' },
);

export const cacheForSetting = setting(
  duration().prefault('1s'),
  'Cache for',
  'How old an answer may be, and so how late a change by another program may show. 0s asks for every batch.',
  { widget: 'duration', advanced: true },
);

export interface FoundRow {
  /** As it is stored. If the server's collation made it match, as it was asked for. */
  key: Key;
  /** Undefined counts as no match. */
  result: unknown;
  /** The key has further rows, which were left out. */
  several?: boolean;
}

/** Gets each key in every spelling, such as `7` and `"7"`. Of several rows with one key, the first is used. */
export type FindByKeys = (keys: Key[]) => Promise<Iterable<FoundRow>>;

export interface LookupTable {
  /** What stores call it in `markWritten`. A write by this engine empties the cache. */
  resource: string;
  /** Throws a Fault if it cannot look up by these stored fields. */
  by(fields: readonly string[]): FindByKeys;
  close?(): Promise<void> | void;
}

type Answer = Match | null;

function answersIn(rows: Iterable<FoundRow>): Map<KeyId, Answer> {
  const answers = new Map<KeyId, Answer>();
  for (const { key, result, several = false } of rows) {
    const id = keyId(key);
    const first = answers.get(id);
    if (first) first.several = true;
    else if (first === undefined)
      answers.set(id, result === undefined ? null : { json: stringify(recordValue(result)), several });
  }
  return answers;
}

function idAt(columns: readonly KeyColumn[], index: number): KeyId | undefined {
  if (columns.length === 1) {
    const value = columns[0]?.[index];
    return isKeyValue(value) ? valueId(value) : undefined;
  }
  const key = columns.map((column) => column[index]);
  return key.every(isKeyValue) ? keyId(key) : undefined;
}

/** Answers to queries that were all sent after one moment. They expire together, so a hit needs no clock. */
class Cache {
  private readonly answers = new Map<KeyId, Answer>();
  private readonly underWay = new Map<KeyId, Promise<void>>();
  private readonly since = performance.now();
  private size = 0;
  private hasFailed = false;

  constructor(
    private readonly find: FindByKeys,
    private readonly writeCount: number,
  ) {}

  isUsable(maxAge: number, writeCount: number): boolean {
    const isFresh = writeCount === this.writeCount && performance.now() - this.since < maxAge;
    return isFresh && !this.hasFailed && this.size < CAPACITY;
  }

  /** Asks only for the keys that no answer and no query under way covers. */
  async lookUp(columns: readonly KeyColumn[]): Promise<Answer[]> {
    const answers = new Array<Answer>(columns[0]?.length ?? 0).fill(null);
    const missed = this.fill(answers, columns);
    if (missed.size === 0) return answers;
    const unasked = [...missed].filter(([id]) => !this.underWay.has(id));
    if (unasked.length > 0) {
      const query = this.query(unasked.map(([, index]) => columns.map((column) => column[index] as Value)));
      for (const [id] of unasked) this.underWay.set(id, query);
    }
    try {
      await Promise.all(new Set(Array.from(missed.keys(), (id) => this.underWay.get(id))));
    } catch (error) {
      this.hasFailed = true;
      throw error;
    }
    this.fill(answers, columns);
    return answers;
  }

  /** Puts each known answer in its place, and gives the keys that have none. */
  private fill(answers: Answer[], columns: readonly KeyColumn[]): Map<KeyId, number> {
    const missed = new Map<KeyId, number>();
    for (let index = 0; index < answers.length; index++) {
      if (answers[index]) continue;
      const id = idAt(columns, index);
      const answer = id === undefined ? null : this.answers.get(id);
      if (answer === undefined) missed.set(id as KeyId, index);
      else answers[index] = answer;
    }
    return missed;
  }

  private async query(keys: Key[]): Promise<void> {
    const spelled = new Map(keys.flatMap(keySpellings).map((key) => [keyId(key), key]));
    const found = answersIn(await this.find([...spelled.values()]));
    for (const key of keys) {
      const [id, answer] = [keyId(key), bestMatch(found, key) ?? null];
      this.answers.set(id, answer);
      this.underWay.delete(id);
      this.size += ENTRY_SIZE + 2 * ((typeof id === 'string' ? id.length : 0) + (answer?.json.length ?? 0));
    }
  }
}

/** A lookup service that asks once for a batch's keys, and keeps the answers for `cacheFor` milliseconds. */
export function cachedLookup({ cacheFor }: { cacheFor: number }, context: Context, table: LookupTable): LookupService {
  const lookups = new Map<string, Lookup>();
  const lookupWith = (find: FindByKeys): Lookup => {
    let cache: Cache | undefined;
    return (columns) => {
      const writeCount = context.writeCount(table.resource);
      if (!cache?.isUsable(cacheFor, writeCount)) cache = new Cache(find, writeCount);
      return cache.lookUp(columns);
    };
  };
  return {
    by(fields) {
      const name = JSON.stringify(fields);
      const lookup = lookups.get(name) ?? lookupWith(table.by(fields));
      lookups.set(name, lookup);
      return lookup;
    },
    close: () => table.close?.(),
  };
}
