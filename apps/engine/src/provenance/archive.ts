import { isHeldQueue, queueOwner } from '@millrace/flow';
import type { Base } from '@millrace/records/layout';
import type { QueueEntry } from '../runtime/commit/committer.ts';
import { queueEntries } from '../runtime/commit/queue-items.ts';
import type { QueueItem } from '../runtime/stage/task.ts';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { DamagedEntry, type LogRef, scan } from '../storage/ports.ts';
import { BaseHistory } from './base-history.ts';
import { asParent, decodeBase, decodeEntry, type Snapshot, type Trace, type TraceStep } from './trace.ts';

/** A base and the traces that concern it, oldest first. */
export interface Dossier {
  id: string;
  base: Base;
  traces: Trace[];
}

/** Stands in for the trace of a failure. Its flow version is no longer known. */
function failureOf(processor: string, { id, time, base, rows }: QueueItem): Trace {
  const edit: TraceStep['edit'] = { fields: [], attributes: [], errors: [], routes: [['failure', rows]] };
  const step: TraceStep = { processor, kind: 'step', ms: 0, base, rows, edit, destinations: [['failure', 'held']] };
  return { id, time, version: 0, steps: [step] };
}

/** Reads a flow's history. It needs no lock, and what has expired or is damaged is simply not found. */
export class Archive {
  /** The segments in which it has met damage. */
  readonly damaged = new Set<string>();
  private held: Promise<Map<string, QueueEntry[]>> | undefined;

  constructor(private readonly storage: FlowStorage) {}

  async *baseIds(newestFirst: boolean): AsyncIterable<string> {
    const { store, keys } = this.storage;
    for await (const { key } of scan(store, keys.base(), { reverse: newestFirst })) yield key.at(-1) as string;
  }

  async dossier(id: string): Promise<Dossier | undefined> {
    const { store, keys } = this.storage;
    const baseRef = await store.get<LogRef>(keys.base(id));
    if (!baseRef) return undefined;
    const [base, traces] = await Promise.all([this.read(baseRef), this.traces(id)]);
    return base && { id, base: decodeBase(base), traces };
  }

  async history({ id, base, traces }: Dossier): Promise<BaseHistory> {
    const history = new BaseHistory(id, base);
    // Of a held failure whose steps have expired, its queue still knows the last one.
    if (!traces.some(({ steps }) => steps.some((step) => step.base === id && step.arrival))) {
      for (const { queue, item } of (await this.heldByBase()).get(id) ?? []) {
        const snapshot = await this.inputOf({ input: item.snapshot });
        if (snapshot && !traces.some((trace) => trace.id === snapshot.origin?.[0]))
          history.add(failureOf(queueOwner(queue), item), snapshot);
      }
    }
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

  /** The steps that made records of other bases, perhaps from this one's. */
  async offspringOf({ id, offspring }: BaseHistory): Promise<TraceStep[]> {
    const later = (await this.traces(asParent(id))).flatMap(({ steps }) => steps);
    return [...offspring, ...later.filter(({ arrival }) => arrival?.parents)];
  }

  expiredBefore(): Promise<number | undefined> {
    return this.storage.store.get<number>(this.storage.keys.expired);
  }

  /** The traces that concern a base, or that made a record of a group. */
  async traces(id: string): Promise<Trace[]> {
    const { store, keys } = this.storage;
    const traces: Trace[] = [];
    for await (const { value } of scan<LogRef>(store, keys.trace(id))) {
      const entry = await this.read(value);
      if (entry) traces.push(decodeEntry(entry));
    }
    return traces;
  }

  private read(ref: LogRef): Promise<Buffer | undefined> {
    return this.storage.log.read(ref).catch((error) => {
      if (!(error instanceof DamagedEntry)) throw error;
      this.damaged.add(error.segment);
      return undefined;
    });
  }

  /** Read once, since an archive serves one request. */
  private heldByBase(): Promise<Map<string, QueueEntry[]>> {
    this.held ??= (async () => {
      const byBase = new Map<string, QueueEntry[]>();
      for await (const entry of queueEntries(this.storage)) {
        const { queue, item } = entry;
        if (isHeldQueue(queue) && byBase.get(item.base)?.push(entry) === undefined) byBase.set(item.base, [entry]);
      }
      return byBase;
    })();
    return this.held;
  }

  private async inputOf({ input }: Pick<Trace, 'input'>): Promise<Snapshot | undefined> {
    if (!input || 'base' in input) return input;
    const entry = await this.read(input);
    return entry && decodeEntry<Snapshot>(entry);
  }
}

/** Tells of the damage that these archives have met, if any. */
export function damageIn(archives: Iterable<Archive>): string | undefined {
  const segments = Array.from(archives, ({ damaged }) => [...damaged]).flat();
  if (segments.length === 0) return undefined;
  return `Some history is damaged and was left out. Restore this from a backup to see it: ${segments.join(', ')}`;
}

/** The time before which any of these flows' history has been deleted, in ISO 8601. */
export async function latestExpiry(archives: Iterable<Archive>): Promise<string | undefined> {
  const times = await Promise.all(Array.from(archives, async (archive) => (await archive.expiredBefore()) ?? 0));
  const latest = Math.max(0, ...times);
  return latest > 0 ? new Date(latest).toISOString() : undefined;
}
