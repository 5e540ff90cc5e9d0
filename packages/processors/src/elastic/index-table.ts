import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { isJsonObject } from '@millrace/flow';
import { type JsonObject, parseJson, RecordError, stringify, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { Fault, type OwnerContext } from '@millrace/sdk';
import type { Key } from '@millrace/sdk/kit/keys/keys';
import type { KeyOf } from '@millrace/sdk/kit/store/entries';
import type { Deletion } from '@millrace/sdk/kit/store/keyed-store';
import { applied, type RowChange, type Table } from '@millrace/sdk/kit/store/table-store';
import { rulesOf } from '@millrace/sdk/kit/units/rules';
import { ElasticClient, listAt, mayBeDocumentsFault, type Refusal, refusalIn, type StoredDocument } from './client.ts';
import { toDocument, toRecord } from './documents.ts';
import type { StoreConfig } from './elastic-store.ts';
import { Scroll } from './pages.ts';
import { idOf, keyOf, madeUp, without } from './records.ts';
import { checkWhole } from './search.ts';
import { unitIndex } from './unit-index.ts';

const REQUEST_CHARACTERS = 5 * 2 ** 20;
const IDS_AT_ONCE = 5000;
/** The waits before a document that the server failed at is sent again. */
const RETRY_MS = [100, 400, 1000];
const NOT_FOUND = 404;
const CONFLICT = 409;
const TOO_LARGE = 413;
const ABOUT_THE_INDEX = /^(index_|invalid_index_name|cluster_block)/;

const isRetried = (refusal: Refusal | undefined): boolean =>
  refusal !== undefined && mayBeDocumentsFault(refusal) && !ABOUT_THE_INDEX.test(refusal.type);

/**
 * An index in which each document is written only if it is still as it was read. The server's own partial update
 * would round the decimals of fields that it was not told to touch.
 */
export class IndexTable implements Table {
  readonly name: string;
  readonly idOf = idOf;
  private readonly client: ElasticClient;
  private readonly versions = new WeakMap<ValueObject, StoredDocument['version']>();
  private hasIndex = false;
  private hasWritten = false;
  /** The server has stored a document of this batch, so it is not down. */
  private hasServed = false;

  constructor(
    private readonly config: StoreConfig,
    private readonly context: OwnerContext,
  ) {
    this.name = config.index;
    this.client = new ElasticClient(config, context);
  }

  keyOf(batch: StepBatch): KeyOf {
    return keyOf.bind(undefined, this.config, batch);
  }

  /** With nothing to say about the index, the first write creates it, by the server's templates. */
  async prepare(): Promise<void> {
    const { client, config } = this;
    this.hasServed = false;
    if (this.hasIndex || !(config.preset || config.mappings || config.mappingsFile)) return;
    const { refusal: lacking } = await client.attempt('HEAD', client.index);
    if (lacking && lacking.status !== 404) throw client.fault(lacking);
    if (lacking) {
      const mappings = await this.mappings();
      const { refusal } = await (config.preset
        ? client.attempt('PUT', `${client.index}-1`, unitIndex(config.index, mappings))
        : client.attempt('PUT', client.index, { mappings }));
      // Another writer may have been quicker.
      if (refusal && (await client.attempt('HEAD', client.index)).refusal) throw client.fault(refusal);
    }
    this.hasIndex = true;
  }

  apply(stored: ValueObject | undefined, given: ValueObject): ValueObject {
    const { config } = this;
    const record = config.omit.reduce(without, given);
    if (stored && config.mode === 'merge' && config.preset) {
      return toDocument(rulesOf(config).merge(toRecord(stored, config), record), config);
    }
    return applied(config.mode === 'insert' ? 'replace' : config.mode, stored, toDocument(record, config));
  }

  async read(keys: Key[]): Promise<(ValueObject | undefined)[]> {
    // A key that was made up is read only once its creation has clashed.
    const stored = await this.client.get(keys.filter((key) => !madeUp.delete(key)).map(idOf));
    for (const { source, version } of stored?.values() ?? []) this.versions.set(source, version);
    return keys.map((key) => stored?.get(idOf(key))?.source);
  }

  async write(changes: RowChange<ValueObject>[]): Promise<(RecordError | 'again' | undefined)[]> {
    const actions = changes.map(({ key, before, after }) => {
      const action = { [before ? 'index' : 'create']: { _id: idOf(key), ...(before && this.versions.get(before)) } };
      return `${stringify(action)}\n${stringify(after)}\n`;
    });
    return (await this.bulk(actions)).map(
      (refusal) => refusal && (refusal.status === CONFLICT ? 'again' : this.errorOf(refusal)),
    );
  }

  async delete(keys: Key[]): Promise<Deletion> {
    const results = await this.bulk(keys.map((key) => `${stringify({ delete: { _id: idOf(key) } })}\n`));
    return {
      deleted: results.filter((refusal) => !refusal).length,
      refusals: results.map((refusal) => (refusal && refusal.status !== NOT_FOUND ? this.errorOf(refusal) : undefined)),
    };
  }

  async *keys(): AsyncIterable<Key[]> {
    const { client } = this;
    const { refusal } = await client.attempt('POST', `${client.index}/_refresh`);
    if (refusal?.status === NOT_FOUND) return;
    if (refusal) throw client.fault(refusal);
    const scroll = new Scroll(client, { _source: false, size: IDS_AT_ONCE });
    try {
      for (;;) {
        const page = await scroll.next();
        checkWhole(page, client);
        const hits = listAt(page, 'hits', 'hits');
        if (hits.length === 0) return;
        yield hits.map((hit) => [hit.get('_id') as string]);
      }
    } finally {
      await scroll.release(client).catch(() => {});
    }
  }

  /** So that a search right after the run finds what it stored. A user who may only write cannot ask for that. */
  async finish(): Promise<void> {
    if (this.hasWritten) await this.client.attempt('POST', `${this.client.index}/_refresh`);
    this.hasWritten = false;
  }

  close(): Promise<void> {
    return this.client.close();
  }

  private async mappings(): Promise<JsonObject | undefined> {
    const { mappings, mappingsFile: file } = this.config;
    if (!file) return mappings;
    try {
      const json = parseJson(new TextDecoder().decode(await readFile(this.context.resolvePath(file))));
      if (isJsonObject(json)) return { ...json, ...mappings };
      throw new Error('it holds no JSON object');
    } catch (error) {
      throw new Fault('elastic_mappings', `The mappings in ${file} cannot be read: ${(error as Error).message}.`);
    }
  }

  /** For each action, what the server still has against it after the retries. */
  private async bulk(actions: string[], retries = 0): Promise<(Refusal | undefined)[]> {
    const results = await this.send(actions);
    this.hasServed ||= results.includes(undefined);
    const failed = actions.filter((_, at) => isRetried(results[at]));
    if (failed.length === 0 || retries === RETRY_MS.length) return results;
    await sleep(RETRY_MS[retries], undefined, { signal: this.context.signal });
    const again = await this.bulk(failed, retries + 1);
    return results.map((result) => (isRetried(result) ? again.shift() : result));
  }

  private async send(actions: string[]): Promise<(Refusal | undefined)[]> {
    const { client } = this;
    const inHalves = async (half = actions.length >> 1): Promise<(Refusal | undefined)[]> => [
      ...(await this.send(actions.slice(0, half))),
      ...(await this.send(actions.slice(half))),
    ];
    if (actions.length > 1 && actions.reduce((sum, { length }) => sum + length, 0) > REQUEST_CHARACTERS)
      return inHalves();
    this.hasWritten = true;
    const path = `${client.index}/_bulk?filter_path=error,items.*.status,items.*.error`;
    const { answer, refusal } = await client.attempt('POST', path, actions.join(''));
    if (refusal?.status === TOO_LARGE)
      return actions.length > 1
        ? inHalves()
        : [{ ...refusal, status: 400, reason: 'it is larger than a request may be' }];
    if (refusal) throw client.fault(refusal);
    const results = listAt(answer, 'items').map((item) => [...item.values()][0] as ValueObject);
    if (results.length !== actions.length) throw client.strangeAnswer();
    return results.map((result) => refusalIn(result, Number(result.get('status'))));
  }

  /** Throws a Fault if the document is not to blame. */
  private errorOf(refusal: Refusal): RecordError {
    const isAboutDocument = isRetried(refusal)
      ? refusal.status === 500 || this.hasServed
      : refusal.status === 400 && !ABOUT_THE_INDEX.test(refusal.type);
    if (!isAboutDocument) throw this.client.fault(refusal);
    return new RecordError('write_refused', `The server refused it: ${refusal.reason}`);
  }
}
