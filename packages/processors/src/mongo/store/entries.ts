import {
  decodeValue,
  type FieldPath,
  formatPath,
  getIn,
  isObject,
  quote,
  RecordError,
  setIn,
  type Value,
  type ValueObject,
} from '@millrace/records';
import { type Batch, NEWLINE, type StepBatch, type Words, wordsOf } from '@millrace/records/batch';
import { isPlainName } from '@millrace/sdk/kit/mongo/settings';
import { encodeDocument, encodeRecord, toBson, toDocument } from '../bson/index.ts';
import { isKeyValue, type Key, type KeyId, keyId } from '../client/keys.ts';
import { matchId } from '../client/spellings.ts';
import { ArrivalIds } from './derived-ids.ts';

/** A batch's records with their edits, as bytes. */
class Lines {
  private joined: Words | undefined;
  private readonly starts = [0];

  constructor(private readonly given: Batch) {}

  get json(): Words {
    if (!this.joined) {
      this.joined = wordsOf(this.given.toLines());
      // Held while the server works, they would wait for a full collection. Only a retry needs them again.
      queueMicrotask(() => {
        this.joined = undefined;
      });
    }
    return this.joined;
  }

  startOf(index: number): number {
    const { json, starts } = this;
    while (starts.length <= index) starts.push(json.bytes.indexOf(NEWLINE, starts.at(-1)) + 1);
    return starts[index] as number;
  }
}

/** A record on its way to the collection. Most are never decoded. */
export class Incoming {
  private decoded: ValueObject | undefined;
  private isRespelled = false;

  constructor(
    /** Its place in the batch. */
    readonly index: number,
    private readonly lines: Lines,
    /** Given to a record that has neither a key nor an `_id`. */
    private readonly derivedId?: Value,
  ) {}

  get text(): string {
    const { lines, index } = this;
    return lines.json.bytes.toString('utf8', lines.startOf(index), lines.startOf(index + 1) - 1);
  }

  get document(): ValueObject {
    if (!this.decoded) {
      this.decoded = decodeValue(this.text) as ValueObject;
      if (this.derivedId) this.decoded.set('_id', this.derivedId);
    }
    return this.decoded;
  }

  /** Gives its key another spelling. Two texts differ only under a collation, where the record's is kept. */
  respell(paths: readonly FieldPath[], key: Key): void {
    for (const [at, path] of paths.entries()) {
      const [own, wanted] = [getIn(this.document, path), key[at] as Value];
      if ((typeof own === 'string' && typeof wanted === 'string') || keyId([own as Value]) === keyId([wanted]))
        continue;
      this.decoded = setIn(this.document, path, wanted) as ValueObject;
      this.isRespelled = true;
    }
  }

  /** Throws a RecordError if MongoDB cannot hold it. */
  encode(): Buffer {
    if (this.isRespelled) return encodeDocument(toDocument(this.document));
    const { lines, index, derivedId } = this;
    return encodeRecord(lines.json, lines.startOf(index), lines.startOf(index + 1), derivedId && toBson(derivedId));
  }
}

/** The records of a batch that have one key, in their order. */
export interface Entry {
  key: Key;
  records: Incoming[];
}

const LONGEST_KEY = 1_000_000;
const ID: FieldPath = ['_id'];

function checked(value: Value | undefined, path: FieldPath, isUsable: boolean): Value {
  if (value === undefined || !isUsable || (typeof value === 'string' && value.length > LONGEST_KEY)) {
    throw new RecordError(
      value === undefined || value === null ? 'key_missing' : 'key_not_scalar',
      `The key "${formatPath(path)}" is ${quote(value)}. A key must be one value, such as a number, a date or text of up to a million characters.`,
    );
  }
  // One value that MongoDB cannot hold would otherwise spoil the search for the whole batch.
  toBson(value);
  return value;
}

/** A record's own `_id` may also be null or an object, as those of grouped documents are. */
function ownId(id: Value): Value {
  return checked(id, ID, isObject(id) ? [...id.keys()].every(isPlainName) : id === null || isKeyValue(id));
}

function keyPart(value: Value | undefined, path: FieldPath): Value {
  return checked(value, path, isKeyValue(value));
}

class Grouping {
  readonly entries = new Map<KeyId, Entry>();
  private readonly lines: Lines;

  constructor(
    private readonly batch: StepBatch,
    private readonly paths: readonly FieldPath[],
    private readonly derivedIds: ArrivalIds,
  ) {
    this.lines = new Lines(batch);
  }

  add(index: number): void {
    const { batch, paths, entries } = this;
    let key: Key;
    let derived: Value | undefined;
    if (paths.length > 0) key = paths.map((path) => keyPart(batch.get(index, path), path));
    else {
      const own = batch.get(index, ID);
      if (own === undefined) derived = this.derivedIds.of(batch.deliveryId(index));
      key = [derived ?? ownId(own as Value)];
    }
    // Rows with a blank key cell would otherwise overwrite one another.
    if (key.every((part) => part === '')) {
      throw new RecordError('key_missing', `The key "${paths.map(formatPath).join(', ') || '_id'}" is empty.`);
    }
    const record = new Incoming(index, this.lines, derived);
    // A copy of a collection must keep apart the documents with the `_id`s 1 and "1".
    const id = paths.length > 0 ? matchId(key) : keyId(key);
    const entry = entries.get(id);
    if (entry && keyId(entry.key) !== keyId(key)) record.respell(paths, entry.key);
    if (entry) entry.records.push(record);
    else entries.set(id, { key, records: [record] });
  }
}

/** Groups the records by key, and fails those that have none. With no paths, the key is `_id`. */
export function entriesOf(batch: StepBatch, paths: readonly FieldPath[], ids = new ArrivalIds()): Map<KeyId, Entry> {
  const grouping = new Grouping(batch, paths, ids);
  batch.each(grouping.add.bind(grouping));
  return grouping.entries;
}

/** Joins the entries whose keys have the same id. */
export function regroup(entries: Entry[], idOf: (key: Key) => KeyId): Entry[] {
  const groups = new Map<KeyId, Entry>();
  for (const { key, records } of entries) {
    const group = groups.get(idOf(key)) ?? { key, records: [] };
    groups.set(idOf(key), group);
    group.records.push(...records);
  }
  for (const { records } of groups.values()) records.sort((a, b) => a.index - b.index);
  return [...groups.values()];
}
