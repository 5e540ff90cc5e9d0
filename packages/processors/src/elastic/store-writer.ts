import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { isJsonObject } from '@millrace/flow';
import { type JsonObject, parseJson, stringify, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { type Count, Fault, type OwnedStep, type OwnerContext } from '@millrace/sdk';
import { rulesOf } from '@millrace/sdk/kit/units/rules';
import { deepMerge } from '@millrace/sdk/kit/values/deep-merge';
import { valueKey } from '@millrace/sdk/kit/values/value-key';
import { ElasticClient, listAt, mayBeDocumentsFault, type Refusal, refusalIn, type StoredDocument } from './client.ts';
import { toDocument, toRecord } from './documents.ts';
import type { StoreConfig } from './elastic-store.ts';
import { type Entry, entriesOf } from './entries.ts';
import { unitIndex } from './unit-index.ts';

const REQUEST_CHARACTERS = 5 * 2 ** 20;
const MAX_CONFLICTS = 20;
/** The waits before a document that the server failed at is sent again. */
const RETRY_MS = [100, 400, 1000];
const CONFLICT = 409;
const TOO_LARGE = 413;
const ABOUT_THE_INDEX = /^(index_|invalid_index_name|cluster_block)/;

type Outcome = 'inserted' | 'updated' | 'unchanged' | 'deleted' | 'exists';

interface Write {
  entry: Entry;
  /** For each of its items. */
  outcomes: Outcome[];
  /** Its part of a bulk request. Empty if the document stays as it is. */
  lines: string;
}

const isRetried = (refusal: Refusal): boolean => mayBeDocumentsFault(refusal) && !ABOUT_THE_INDEX.test(refusal.type);

function* requestsOf(writes: Write[]): Iterable<Write[]> {
  let [request, size] = [[] as Write[], 0];
  for (const write of writes) {
    if (request.length > 0 && size + write.lines.length > REQUEST_CHARACTERS) {
      yield request;
      [request, size] = [[], 0];
    }
    request.push(write);
    size += write.lines.length;
  }
  if (request.length > 0) yield request;
}

/**
 * Reads a batch's documents, merges here, and writes each only if it is still the same. The server's own partial
 * update would round the decimals of fields that it was not told to touch.
 */
export class StoreWriter implements OwnedStep {
  private readonly client: ElasticClient;
  private hasIndex = false;
  private hasWritten = false;
  /** The server has stored a document of this batch, so it is not down. */
  private hasServed = false;

  constructor(
    private readonly config: StoreConfig,
    private readonly context: OwnerContext,
  ) {
    this.client = new ElasticClient(config, context);
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    const entries = entriesOf(batch, this.config);
    if (entries.length === 0) return;
    await this.prepareIndex();
    this.hasServed = false;
    await this.store(entries, batch, count);
  }

  /** So that a search right after the run finds what it stored. A user who may only write cannot ask for that. */
  async onRunEnd(): Promise<void> {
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

  /** With nothing to say about the index, the first write creates it, by the server's templates. */
  private async prepareIndex(): Promise<void> {
    const { client, config } = this;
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

  private merged(stored: ValueObject, record: ValueObject): ValueObject {
    const { config } = this;
    if (config.mode === 'merge' && config.preset) {
      return toDocument(rulesOf(config).merge(toRecord(stored, config), record), config);
    }
    const document = toDocument(record, config);
    if (config.mode === 'merge') return new Map([...stored, ...document]);
    return config.mode === 'deep' ? (deepMerge(stored, document) as ValueObject) : document;
  }

  private plan(entry: Entry, stored: StoredDocument | undefined): Write {
    let document = stored?.source;
    const outcomes = entry.items.map(({ record }): Outcome => {
      const before = document;
      if (!record || !before) {
        document = record && toDocument(record, this.config);
        return record ? 'inserted' : before ? 'deleted' : 'unchanged';
      }
      const after = this.merged(before, record);
      if (valueKey(after) === valueKey(before)) return 'unchanged';
      if (this.config.mode === 'insert') return 'exists';
      document = after;
      return 'updated';
    });
    if (document === stored?.source) return { entry, outcomes, lines: '' };
    const action = stringify({
      [!document ? 'delete' : stored ? 'index' : 'create']: { _id: entry.id, ...stored?.version },
    });
    return { entry, outcomes, lines: document ? `${action}\n${stringify(document)}\n` : `${action}\n` };
  }

  /** For each write, what the server has against it. */
  private async send(writes: Write[]): Promise<(Refusal | undefined)[]> {
    const { client } = this;
    this.hasWritten = true;
    const path = `${client.index}/_bulk?filter_path=error,items.*.status,items.*.error`;
    const { answer, refusal } = await client.attempt('POST', path, writes.map(({ lines }) => lines).join(''));
    if (refusal?.status === TOO_LARGE) {
      if (writes.length === 1) return [{ ...refusal, status: 400, reason: 'it is larger than a request may be' }];
      const half = writes.length >> 1;
      return [...(await this.send(writes.slice(0, half))), ...(await this.send(writes.slice(half)))];
    }
    if (refusal) throw client.fault(refusal);
    const results = listAt(answer, 'items').map((item) => [...item.values()][0] as ValueObject);
    if (results.length !== writes.length) throw client.strangeAnswer();
    return results.map((result) => refusalIn(result, Number(result.get('status'))));
  }

  private async store(all: Entry[], batch: StepBatch, count: Count, retries = 0): Promise<void> {
    const failed: [Entry, Refusal][] = [];
    const settle = ({ items }: Entry, outcomes: Outcome[]): void => {
      for (const [at, outcome] of outcomes.entries()) {
        const message = 'A different document has this key, and the mode is "insert". Choose "merge" to update it.';
        if (outcome === 'exists') batch.fail(items[at]?.index as number, 'key_exists', message);
        else count(outcome, 1);
      }
    };
    let entries = all;
    for (let conflicts = 0; entries.length > 0; conflicts++) {
      if (conflicts > MAX_CONFLICTS) {
        throw new Fault('elastic_conflict', 'Another program keeps changing the same documents.', { passing: true });
      }
      const stored = await this.client.get(entries.filter(({ isMadeUp }) => !isMadeUp).map(({ id }) => id));
      const writes = entries.map((entry) => this.plan(entry, stored?.get(entry.id)));
      entries = [];
      for (const { entry, outcomes, lines } of writes) if (!lines) settle(entry, outcomes);
      for (const request of requestsOf(writes.filter(({ lines }) => lines))) {
        for (const [at, refusal] of (await this.send(request)).entries()) {
          const { entry, outcomes } = request[at] as Write;
          this.hasServed ||= !refusal;
          if (!refusal) settle(entry, outcomes);
          else if (isRetried(refusal)) failed.push([entry, refusal]);
          else if (refusal.status !== CONFLICT) await this.refused(entry, refusal, batch, count);
          else if (entry.isMadeUp) settle(entry, ['unchanged']);
          else entries.push(entry);
        }
      }
    }
    if (failed.length > 0 && retries < RETRY_MS.length) {
      await sleep(RETRY_MS[retries], undefined, { signal: this.context.signal });
      return this.store(
        failed.map(([entry]) => entry),
        batch,
        count,
        retries + 1,
      );
    }
    for (const [entry, refusal] of failed) await this.refused(entry, refusal, batch, count);
  }

  private async refused(entry: Entry, refusal: Refusal, batch: StepBatch, count: Count): Promise<void> {
    const isAboutDocument = isRetried(refusal)
      ? refusal.status === 500 || this.hasServed
      : refusal.status === 400 && !ABOUT_THE_INDEX.test(refusal.type);
    if (!isAboutDocument) throw this.client.fault(refusal);
    for (const item of entry.items) {
      // Records that were folded into one write are tried one by one, so that a bad one fails alone.
      if (entry.items.length > 1) await this.store([{ ...entry, items: [item] }], batch, count);
      else batch.fail(item.index, 'elastic_refused', this.context.conceal(`The server refused it: ${refusal.reason}`));
    }
  }
}
