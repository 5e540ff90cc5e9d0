import type { Chunk } from '../../index.ts';
import type { CrawlRun } from './crawl-run.ts';
import { originOf } from './database.ts';
import type { Item, Removal } from './rows.ts';

export const REMOVALS_HELD = 'removals_held';

const FEWEST_SUSPICIOUS = 5;
const SUSPICIOUS_SHARE = 0.3;

/** What the outage guard needs to know of a kind of datasource. */
export interface Guard {
  /** What an origin's items are called in a message, such as `pages of https://example.org`. */
  nameOf(origin: string): string;
  /** A sign of an outage at this origin, other than the number of removals. */
  doubt(origin: string): Promise<string | undefined>;
}

async function* nominated({ database }: CrawlRun): AsyncIterable<Item & { removal: Removal }> {
  for await (const [, id] of database.removals.entries()) {
    yield (await database.items.get(id)) as Item & { removal: Removal };
  }
}

interface Tally {
  all: number;
  leftOut: number;
}

async function tooMany({ database }: CrawlRun, origin: string, { all, leftOut }: Tally): Promise<string | undefined> {
  if (all < FEWEST_SUSPICIOUS) return undefined;
  let delivered = 0;
  for await (const [, item] of database.items.entries(origin && `${origin}/`.slice(0, 200))) {
    if (item.isDelivered && ++delivered * SUSPICIOUS_SHARE >= all) return undefined;
  }
  if (2 * leftOut > all) return `the settings have changed, and no longer cover ${leftOut} of ${delivered}`;
  return `${all} of ${delivered} at once looks like an outage. A healthy run clears this`;
}

/** Confirms this run's removals, but holds those of an origin that seems to be down, or that loses many at once. */
export async function* judgeRemovals(run: CrawlRun, guard: Guard): AsyncIterable<Chunk> {
  const tallies = new Map<string, Tally>();
  for await (const { id, removal } of nominated(run)) {
    if (removal.run !== run.number || removal.state === 'confirmed') continue;
    const { all, leftOut } = tallies.get(originOf(id)) ?? { all: 0, leftOut: 0 };
    tallies.set(originOf(id), { all: all + 1, leftOut: leftOut + Number(removal.isLeftOut === true) });
  }
  const held = new Set<string>();
  const holds: string[] = [];
  for (const [origin, tally] of tallies) {
    const doubt = await guard.doubt(origin);
    const why = doubt ? `${doubt}. A healthy run clears this` : await tooMany(run, origin, tally);
    if (why === undefined) continue;
    held.add(origin);
    holds.push(`The removal of ${guard.nameOf(origin)} is held: ${why}.`);
  }
  // Holds come first. A run that resumes between two commits then still counts them all, and holds them again.
  for (const state of ['held', 'confirmed'] as const) {
    for await (const item of nominated(run)) {
      const { id, removal } = item;
      if (removal.run !== run.number || removal.state === 'confirmed') continue;
      if (held.has(originOf(id)) !== (state === 'held')) continue;
      run.database.save({ ...item, removal: { ...removal, state } }, item);
      yield* run.step();
    }
  }
  if (holds.length === 0) return;
  run.job.hold = holds.slice(0, 3).join(' ');
  const advice = 'Confirm or discard that on the Crawls screen or with `millrace crawls`.';
  run.context.warn(REMOVALS_HELD, `${run.job.hold} ${advice}`);
}

/** Emits the confirmed removals, with the item's id in the field `idField`. */
export async function* deliverRemovals(run: CrawlRun, idField: string): AsyncIterable<Chunk> {
  for await (const item of nominated(run)) {
    const { state, reason } = item.removal;
    if (state !== 'confirmed') continue;
    run.emit('removed', { [idField]: item.id, reason });
    run.database.save({ ...run.sent(item, 'removed'), reason }, item);
    yield* run.step();
  }
  yield run.chunk();
}
