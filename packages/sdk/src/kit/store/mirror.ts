import { quote, RecordError, stringify } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { OwnerContext } from '../../contract/context.ts';
import type { RunEnd } from '../../contract/definition.ts';
import { Fault } from '../../contract/fault.ts';
import { DigestSet, packDigests } from '../keys/digest-set.ts';
import type { Key } from '../keys/keys.ts';
import { matchId } from '../keys/spellings.ts';
import type { Entry, KeyOf } from './entries.ts';
import type { Destination } from './keyed-store.ts';
import type { StoreSettings } from './store-settings.ts';

const PROGRESS = 'mirror';
const KEYS = 'mirror:';
const DELETED_AT_ONCE = 5000;

/** What is known of the latest run. `key` is the setting under which its `records` were noted. */
type Progress = { run: number; key: string; records: number; isDone?: boolean };

/** Notes in the state, with each batch, the keys that a run brings, and at its end deletes all others. */
export class Mirror {
  constructor(
    private readonly settings: StoreSettings,
    private readonly context: OwnerContext,
    private readonly destination: Destination,
  ) {}

  async note(batch: StepBatch, entries: Entry[], keyOf: KeyOf): Promise<void> {
    const progress = await this.progress();
    if (!progress || progress.isDone || batch.size === 0) return;
    const keys = entries.map(({ key }) => key);
    // The source still has a record that failed here, so its row stays.
    for (let index = 0; index < batch.size; index++) {
      try {
        if (batch.hasFailed(index)) keys.push(keyOf(index));
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
      }
    }
    const { state } = this.context;
    state.set(KEYS + progress.records, packDigests(keys.map(this.textOf, this)));
    state.set(PROGRESS, { ...progress, records: progress.records + batch.size });
  }

  async finish(end: RunEnd, remove: (keys: Key[]) => Promise<(RecordError | undefined)[]>): Promise<void> {
    const { context, destination } = this;
    const progress = await this.progress();
    if (!progress || progress.isDone) return;
    const reason = this.whyNot(end, progress);
    // The engine takes back a warning that an output waits once it no longer does.
    const code = end.clean || end.isWhole === false ? 'not_mirrored' : 'output_waits';
    if (reason) return context.warn(code, `Nothing was deleted from ${destination.name}: ${reason}`);
    // A row that another refers to can go once that one has, so it goes on while any can be deleted.
    for (let left = await this.absentKeys(); left.length > 0; ) {
      const refused: [Key, RecordError][] = [];
      for (let at = 0; at < left.length; at += DELETED_AT_ONCE) {
        const keys = left.slice(at, at + DELETED_AT_ONCE);
        for (const [nth, refusal] of (await remove(keys)).entries())
          if (refusal) refused.push([keys[nth] as Key, refusal]);
      }
      if (refused.length === left.length) {
        const [key, refusal] = refused[0] as [Key, RecordError];
        const message = `The run did not bring the key ${key.map(quote).join(', ')}, but it cannot be deleted from ${destination.name}. ${refusal.message}`;
        throw new Fault('mirror_refused', context.conceal(message));
      }
      left = refused.map(([key]) => key).reverse();
    }
    await this.restartWith({ ...progress, isDone: true });
  }

  private whyNot({ clean, isWhole, counts }: RunEnd, { records }: Progress): string | undefined {
    if (isWhole === false) return 'this run did not read all of its sources to their end.';
    if (!clean) return 'failures are held. Mirroring goes on once they are retried or dropped.';
    if (records >= (counts?.[this.context.processorId]?.in ?? 0)) return undefined;
    return 'mirror or the key was changed during the run. The next run will mirror.';
  }

  private async absentKeys(): Promise<Key[]> {
    const { destination, settings } = this;
    if (!destination.keys)
      throw new Fault('cannot_mirror', `${destination.name} cannot list its keys. Turn off mirror.`);
    const packs: string[] = [];
    for await (const [, packed] of this.context.state.entries(KEYS)) packs.push(packed as string);
    const brought = new DigestSet(packs);
    const absent: Key[] = [];
    let stored = 0;
    for await (const keys of destination.keys()) {
      stored += keys.length;
      for (const key of keys) if (!brought.has(this.textOf(key))) absent.push(key);
    }
    // It holds for this run and this count alone, so that the limit guards the next run as before.
    const confirmation = `${absent.length} in ${this.context.runStamp.id.slice(0, 8)}`;
    if (100 * absent.length <= settings.mirrorLimit * stored || settings.mirrorConfirmed === confirmation)
      return absent;
    const share = Math.ceil((100 * absent.length) / stored);
    const found = `Mirroring would delete ${absent.length} of the ${stored} keys in ${destination.name}, so nothing was deleted.`;
    const advice = `If the input is complete, set mirrorLimit to ${share} or more and start again. If it is not, start over with the whole input.`;
    const remedy = {
      label: `Delete ${absent.length} of ${stored}, this once`,
      setting: ['mirrorConfirmed'],
      value: confirmation,
    };
    throw new Fault('mirror_deletes_too_many', `${found} ${advice}`, { remedy });
  }

  private textOf(key: Key): string {
    const id = this.destination.idOf?.(key) ?? matchId(key);
    return typeof id === 'number' ? `${id}` : `"${id}`;
  }

  /** Undefined in an earlier run, which must not delete what a later one has stored. */
  private async progress(): Promise<Progress | undefined> {
    const { run, state } = this.context;
    const key = stringify([this.settings.key, this.settings.preset ?? null]);
    const known = (await state.get(PROGRESS)) as Progress | undefined;
    if (known && known.run > run) return undefined;
    return known?.run === run && known.key === key ? known : this.restartWith({ run, key, records: 0 });
  }

  private async restartWith(progress: Progress): Promise<Progress> {
    const { state } = this.context;
    for await (const [key] of state.entries(KEYS)) state.delete(key);
    state.set(PROGRESS, progress);
    return progress;
  }
}
