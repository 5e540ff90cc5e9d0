import { StepBatch } from '@millrace/records/layout';
import { compareOrigins, type OwnedDefinition, originOf } from '@millrace/sdk';
import { decodeBase } from '../../provenance/trace.ts';
import { DamagedEntry, type LogRef, scan } from '../../storage/ports.ts';
import type { Reason } from '../commit/actions.ts';
import { loadItem, openItem, queueEntries } from '../commit/queue-items.ts';
import type { StageEnvironment } from '../stage/pipeline.ts';
import type { Member } from '../stage/program.ts';
import type { LoadedItem } from '../stage/task.ts';
import { digestOf, type KeyPage, keysIn } from './key-journal.ts';

/** One pass over the journal serves this many queued records. */
const LOOK_AHEAD = 200_000;

interface Keyed {
  row: number;
  digest: number;
  origin: string;
}

/** Finds the retried and replayed records whose keys a keyed processor has since taken from later records. */
export class Overtaken {
  readonly reason: Reason;
  private readonly definition: OwnedDefinition<unknown>;
  /** For the keys of the records that wait, the origin of the latest record that was taken. */
  private readonly latest = new Map<number, string | undefined>();
  private readUpTo: string | undefined;

  constructor(
    private readonly head: Member,
    private readonly environment: StageEnvironment,
  ) {
    this.definition = head.definition as OwnedDefinition<unknown>;
    const message = this.definition.firstGoesTo
      ? 'A record that was read later has gone on in its place. Drop this one, or run the flow again to keep their order.'
      : 'A later record with its key has been stored since, and this one would overwrite it. Drop it, or run the flow again.';
    this.reason = { code: 'superseded', message };
  }

  /** All that the processor took before this item must have been committed. */
  async rowsOf(loaded: LoadedItem): Promise<number[]> {
    const records = this.keyed(loaded);
    if (records.some(({ digest }) => !this.latest.has(digest))) await this.lookAhead(records);
    await this.readJournal();
    const rows: number[] = [];
    const bases = new Map<string, Promise<(row: number) => Buffer | undefined>>();
    for (const { row, digest, origin } of records) {
      const latest = this.latest.get(digest);
      if (latest === undefined || compareOrigins(latest, origin) <= 0) continue;
      if (!this.definition.firstGoesTo || !(await this.wereReadAlike(latest, origin, bases))) rows.push(row);
    }
    return rows;
  }

  private keyed(loaded: LoadedItem): Keyed[] {
    const { batch: records, base } = openItem(loaded);
    const batch = new StepBatch(records, { base, delivery: '' });
    const { config, node } = this.head;
    return (this.definition.keysOf?.(batch, config) ?? []).flatMap((key, index) =>
      key === undefined
        ? []
        : {
            row: batch.rows[index] as number,
            digest: digestOf(key, node.keySeed ?? 0),
            origin: originOf(batch, index),
          },
    );
  }

  private async lookAhead(records: Keyed[]): Promise<void> {
    const { storage, ledger } = this.environment;
    this.latest.clear();
    this.readUpTo = undefined;
    for (const { digest } of records) this.latest.set(digest, undefined);
    for (const queue of ledger.waitingFor(this.head.node.id)) {
      for await (const entry of queueEntries(storage, queue)) {
        if (this.latest.size >= LOOK_AHEAD) return;
        const loaded = entry.item.late && (await loadItem(storage, entry));
        if (!loaded || loaded instanceof DamagedEntry) continue;
        for (const { digest } of this.keyed(loaded)) this.latest.set(digest, undefined);
      }
    }
  }

  private async readJournal(): Promise<void> {
    const { store, keys } = this.environment.storage;
    const { stateName } = this.head.node;
    const range = this.readUpTo === undefined ? {} : { after: keys.keyJournal(stateName, this.readUpTo) };
    for await (const { key, value } of scan<KeyPage>(store, keys.keyJournal(stateName), range)) {
      this.readUpTo = key.at(-1) as string;
      for (const [digest, origin] of keysIn(value, this.latest)) {
        const known = this.latest.get(digest);
        if (known === undefined || compareOrigins(origin, known) > 0) this.latest.set(digest, origin);
      }
    }
  }

  /** Of two records that were the same when they were read, it does not matter which came first. */
  private async wereReadAlike(
    a: string,
    b: string,
    bases: Map<string, Promise<(row: number) => Buffer | undefined>>,
  ): Promise<boolean> {
    const [left, right] = await Promise.all(
      [a, b].map(async (origin) => {
        const [base = '', row, ...made] = origin.split('.');
        if (!bases.has(base)) bases.set(base, this.linesOf(base));
        const line = (await bases.get(base))?.(Number(row));
        return line?.length ? `${made} ${line}` : undefined;
      }),
    );
    return left !== undefined && left === right;
  }

  private async linesOf(id: string): Promise<(row: number) => Buffer | undefined> {
    const { store, keys, log } = this.environment.storage;
    const ref = await store.get<LogRef>(keys.base(id));
    const entry = ref && (await log.read(ref).catch(() => undefined));
    const base = entry && decodeBase(entry);
    return (row) => base?.line(row);
  }
}
