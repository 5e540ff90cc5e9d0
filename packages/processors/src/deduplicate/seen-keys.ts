import type { State } from '@millrace/sdk';
import { type Codec, KeyedState } from '@millrace/sdk/kit/state/keyed-state';
import { migrateSeenKeys } from '@millrace/sdk/kit/state/migration';

/** The run and the time at which a key came first. */
type Sighting = [run: number, time: number];

type Runs = {
  unfinishedRun: number | null;
  /** What these runs let through may never have been delivered. */
  abandonedRuns: number[];
  /** Absent while it may have keys from before text matched numbers. Long ones are hashed, so none is respelled. */
  matchesText?: boolean;
};

const SIGHTINGS: Codec<Sighting> = { addedAt: (sighting) => sighting[1] };
/** The keys in memory are loaded at every start, so there are fewer of those that outlast their run. */
const MEMORY_ACROSS_RUNS = 5e6;

interface Scope {
  run: number;
  acrossRuns: boolean;
  /** Such a run never finishes, and its records are not read again. */
  isEndless: boolean;
  expiry: number | undefined;
  /** The runs that this one does again, also if they had got as far as this step's end. */
  startedOver: number[];
}

/** The keys that have been seen, and which of them still count. */
export class SeenKeys {
  private constructor(
    private readonly state: State,
    private readonly scope: Scope,
    private readonly runs: Runs,
    private readonly sightings: KeyedState<Sighting>,
  ) {}

  static async load(state: State, scope: Scope): Promise<SeenKeys> {
    const open = () => KeyedState.open(state, '', SIGHTINGS, scope.acrossRuns ? MEMORY_ACROSS_RUNS : undefined);
    const sightings = (await migrateSeenKeys(state, open)) ?? (await open());
    const runs = ((await state.get('runs')) ?? { unfinishedRun: null, abandonedRuns: [] }) as Runs;
    if (runs.unfinishedRun !== null && runs.unfinishedRun !== scope.run) {
      if (!scope.isEndless) runs.abandonedRuns.push(runs.unfinishedRun);
      runs.unfinishedRun = null;
    }
    runs.abandonedRuns = [...new Set([...runs.abandonedRuns, ...scope.startedOver])];
    runs.matchesText ||= sightings.isEmpty;
    return new SeenKeys(state, scope, runs, sightings);
  }

  get hasOlderKeys(): boolean {
    return !this.runs.matchesText;
  }

  /** Remembers keys, and says of each whether it is new. It is not if the older spelling at its place is known. */
  async add(keys: (string | undefined)[], olderKeys: (string | undefined)[]): Promise<boolean[]> {
    const { sightings, runs } = this;
    await sightings.fetch(keys);
    await sightings.fetch(olderKeys);
    const first: Sighting = [this.scope.run, Date.now()];
    const wereSeen = olderKeys.map((key) => key !== undefined && this.counts(sightings.get(key), first[1]));
    const areNew = keys.map((key, index) => {
      if (key === undefined) return true;
      const seen = sightings.get(key);
      if (wereSeen[index] || this.counts(seen, first[1])) return false;
      if (seen) sightings.delete(key);
      sightings.add(key, first);
      runs.unfinishedRun = this.scope.run;
      return true;
    });
    this.state.set('runs', runs);
    return areNew;
  }

  /** Deletes up to this many of the keys that no longer count, and saves. */
  async sweep(most: number): Promise<void> {
    const now = Date.now();
    await this.sightings.sweep(most, (seen) => !this.counts(seen, now));
    await this.sightings.save();
  }

  endRun(): void {
    if (this.runs.unfinishedRun === null) return;
    this.runs.unfinishedRun = null;
    this.state.set('runs', this.runs);
  }

  private counts(seen: Sighting | undefined, now: number): boolean {
    if (!seen) return false;
    const { run, acrossRuns, expiry = Number.POSITIVE_INFINITY } = this.scope;
    return (seen[0] === run || (acrossRuns && !this.runs.abandonedRuns.includes(seen[0]))) && now - seen[1] < expiry;
  }
}
