import type { Base } from '@millrace/records/batch';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { type LogRef, scan } from '../storage/ports.ts';
import { BaseHistory } from './base-history.ts';
import { decodeBase, decodeEntry, type Snapshot, type Trace } from './trace.ts';

/** A base and the traces that concern it, oldest first. */
export interface Dossier {
  id: string;
  base: Base;
  traces: Trace[];
}

/** Reads a flow's history. It needs no lock, and what has expired is simply not found. */
export class Archive {
  constructor(private readonly storage: FlowStorage) {}

  async *baseIds(newestFirst: boolean): AsyncIterable<string> {
    const { store, keys } = this.storage;
    for await (const { key } of scan(store, keys.base(), { reverse: newestFirst })) yield key.at(-1) as string;
  }

  async dossier(id: string): Promise<Dossier | undefined> {
    const { store, log, keys } = this.storage;
    const baseRef = await store.get<LogRef>(keys.base(id));
    if (!baseRef) return undefined;
    const [base, traces] = await Promise.all([log.read(baseRef), this.traces(id)]);
    return base && { id, base: decodeBase(base), traces };
  }

  async history({ id, base, traces }: Dossier): Promise<BaseHistory> {
    const history = new BaseHistory(id, base);
    for (const trace of traces) {
      const isNeeded = trace.steps.some((step) => step.base === id && step.from === undefined && !step.arrival);
      history.add(trace, isNeeded ? await this.inputOf(trace) : undefined);
    }
    return history;
  }

  async historyOf(baseId: string): Promise<BaseHistory | undefined> {
    const dossier = await this.dossier(baseId);
    return dossier && this.history(dossier);
  }

  expiredBefore(): Promise<number | undefined> {
    return this.storage.store.get<number>(this.storage.keys.expired);
  }

  /** The traces that concern a base, or that made a record of a group. */
  async traces(id: string): Promise<Trace[]> {
    const { store, log, keys } = this.storage;
    const traces: Trace[] = [];
    for await (const { value } of scan<LogRef>(store, keys.trace(id))) {
      const entry = await log.read(value);
      if (entry) traces.push(decodeEntry(entry));
    }
    return traces;
  }

  private async inputOf({ input }: Trace): Promise<Snapshot | undefined> {
    if (!input || 'base' in input) return input;
    const entry = await this.storage.log.read(input);
    return entry && decodeEntry<Snapshot>(entry);
  }
}
