import { keptQueue, own, queueOwner, retryQueue } from '@millrace/flow';
import { newRunStamp } from '@millrace/sdk';
import { deleteRange } from '../../storage/ports.ts';
import { SUPERSEDE } from '../commit/actions.ts';
import type { Commit } from '../commit/committer.ts';
import type { Ledger } from '../commit/ledger.ts';
import type { Choice } from '../commit/queue-actions.ts';
import { queueEntries } from '../commit/queue-items.ts';
import type { FlowRuntime } from '../control/flow-runtime.ts';
import type { Deployment } from '../plan/deployment.ts';
import { isSafeToTakeBack, leftWithSameParameters, remainsOf } from './left-unfinished.ts';
import { fits, parametersOf, type Run, type SourceProgress } from './run.ts';
import { hadOtherType, settingsOf } from './settings.ts';
import { awaitsFailures, type FlowState, runStateName } from './standing.ts';
import { dropForStartingOver } from './superseded.ts';
import { behindWaiting } from './waiting-sources.ts';

/**
 * What becomes of an unfinished run when another begins. `keep` leaves its outputs and holds its queued records as
 * failures. The others take its outputs back: `redo` drops the records that are read again, and `fresh` all that are queued.
 */
export type GivingUp = 'keep' | 'redo' | 'fresh';

export function fired(
  deployment: Deployment,
  id: string,
  run: number,
  before: SourceProgress | undefined,
): [string, SourceProgress] {
  const previousPosition = before?.position ?? before?.previousPosition;
  const isWaiting = deployment.awaitedBy(id).length > 0;
  return [id, { run, firedAt: Date.now(), done: isWaiting, isWaiting, previousPosition }];
}

/** The current run, unless it has ended before. One that ended just before a kill is opened again only to tell of it. */
export function unfinishedRun({ run }: Ledger): Run | undefined {
  return run?.state === 'open' && run.endId === undefined ? run : undefined;
}

/** The files that a run of these sources replaces, by processor. */
function filesOf(deployment: Deployment, sources: string[]): Record<string, string> {
  const writers = sources.flatMap((source) => deployment.downstreamWith(source, 'replacesOutput'));
  return Object.fromEntries(writers.map((id) => [id, deployment.traits(id).file]).filter(([, file]) => file));
}

function withReplaced(earlier: Run, later: Run): Run {
  if (earlier.number >= later.number) return earlier;
  const taken = new Set(Object.values(later.files ?? {}));
  const isTaken = (id: string): boolean =>
    taken.has(own(earlier.files ?? {}, id) ?? '') ||
    (earlier.parameters === later.parameters && !!own(later.files ?? {}, id));
  const replaced = Object.keys({ ...earlier.files, ...later.files }).filter(isTaken);
  return { ...earlier, replaced: [...new Set([...(earlier.replaced ?? []), ...replaced])] };
}

/** A run and those that it had started over, which it may not have got as far as taking back. */
const withStartedOver = ({ startedOver = [], number, stamp }: Run): NonNullable<Run['startedOver']> => [
  ...startedOver,
  { number, stamp },
];

/**
 * A run is kept, with its state, while it has records or a result that waits, or has the highest number so far. One
 * with remains is remembered without its state.
 */
async function switchTo(
  runtime: FlowRuntime,
  run: Run,
  sources: Commit['sources'],
  remainsOfRun = (other: Run): Run['remains'] => other.remains,
): Promise<void> {
  const { ledger, deployment, storage } = runtime;
  // What a source that never fired would have fed can no longer be finished.
  const unfed = behindWaiting(runtime);
  const left = ledger.run && {
    ...ledger.run,
    state: 'ended' as const,
    isAbandoned: ledger.run.isAbandoned || unfinishedRun(ledger) !== undefined || unfed.size > 0,
    waiting: ledger.run.waiting?.filter((id) => !unfed.has(id)),
  };
  const others = [...ledger.earlierRuns.values(), ...(left ? [left] : [])].map((other) => ({
    ...other,
    remains: remainsOfRun(other),
  }));
  const withRemains = others.filter(({ number, remains }) => remains && number !== run.number);
  const leftUnfinished = withRemains.flatMap(withStartedOver).map(({ number }) => number);
  const isKept = ({ number, waiting = [] }: Run): boolean =>
    number > run.number ||
    (number < run.number && ledger.heldIn(number) + ledger.deferred(number).length + waiting.length > 0);
  const earlierRuns: Commit['earlierRuns'] = others.map((other) => [
    other.number,
    isKept(other) || withRemains.includes(other) ? withReplaced(other, run) : undefined,
  ]);
  await runtime.committer.commit({ run: { ...run, leftUnfinished }, earlierRuns, sources });
  for (const { number, hasOwnState } of others.filter((other) => other.number !== run.number && !isKept(other))) {
    for (const id of deployment.having('hasRunState')) {
      if (!hasOwnState && deployment.isEndless) continue;
      const name = hasOwnState ? runStateName(id, number) : id;
      for (const prefix of [
        storage.keys.state(name),
        storage.keys.keyJournal(name),
        storage.keys.queue(keptQueue(name)),
      ])
        await deleteRange(storage.store, prefix);
    }
  }
}

/** Answers how many records an unfinished run had left in the queues. */
export async function beginRun(runtime: FlowRuntime, sources: string[], wanted: GivingUp = 'keep'): Promise<number> {
  const { ledger, deployment, queues } = runtime;
  // Where a source removes its input once that is committed, what the run has is the only copy.
  const givingUp = deployment.having('isStream').some((id) => deployment.traits(id).isRereadable) ? 'keep' : wanted;
  await runtime.stages.arrange([]);
  const unfinished = unfinishedRun(ledger);
  const leftOver = ledger.waiting().reduce((sum, queue) => sum + ledger.total(queue).count, 0);
  const redone = givingUp === 'keep' || deployment.isEndless ? undefined : unfinished;
  const remains = unfinished && givingUp === 'keep' ? remainsOf(runtime, unfinished) : undefined;
  const repeated = leftWithSameParameters(runtime);
  const takenBack = redone ? [redone] : [];
  for (const left of deployment.isEndless ? [] : repeated) {
    if (givingUp === 'fresh' || (await isSafeToTakeBack(runtime, left))) takenBack.push(left);
  }
  for (const earlier of takenBack) await dropForStartingOver(runtime, earlier);
  if (unfinished && givingUp === 'fresh') {
    const ofRun: Choice = ({ item }, rows) => (item.run === unfinished.number ? rows : []);
    for (const queue of ledger.waiting()) await queues.drop(queue, ofRun, redone && SUPERSEDE);
  }
  for (const queue of [...ledger.waiting(), ...ledger.deferred()]) await queues.setAside(queue);
  // An abandoned run's positions must not count as read, or "only what is new" would skip its records.
  const closed = [...ledger.sources]
    .filter(([, progress]) => progress.run === unfinished?.number || !progress.done)
    .map(([id, progress]): [string, SourceProgress] => [
      id,
      { ...progress, ...(unfinished && { position: undefined }), done: true },
    ]);
  const before = new Map([...ledger.sources, ...closed]);
  const number = 1 + Math.max(ledger.run?.number ?? 0, ...ledger.earlierRuns.keys());
  const run: Run = {
    number,
    state: 'open',
    stamp: newRunStamp(),
    parameters: parametersOf(deployment),
    invocation: deployment.invocation,
    followsSchedules: runtime.followsSchedules,
    startedOver: takenBack.length > 0 ? takenBack.flatMap(withStartedOver) : undefined,
    hasOwnState: !deployment.isEndless,
    settings: settingsOf(deployment),
    files: filesOf(deployment, sources),
  };
  const firings = sources.map((id) =>
    fired(deployment, id, number, hadOtherType(deployment, id, ledger.run) ? undefined : before.get(id)),
  );
  await switchTo(runtime, run, [...closed, ...firings], (other) => {
    if (other.number === unfinished?.number) return remains;
    return repeated.some((left) => left.number === other.number) ? undefined : other.remains;
  });
  return leftOver;
}

/** Makes an earlier run the current one again, so that its failures can be dealt with. The current one has ended. */
export async function returnTo(runtime: FlowRuntime, run: Run): Promise<void> {
  const sources = [...runtime.ledger.sources].map(([id, progress]): [string, SourceProgress] => [
    id,
    { ...progress, run: run.number, isWaiting: undefined },
  ]);
  await runtime.stages.arrange([]);
  await switchTo(runtime, run, sources);
}

/** Lets the records go that have waited for the flow to return to the current run. */
export async function releaseDeferred({ ledger, storage, committer }: FlowRuntime): Promise<void> {
  for (const queue of ledger.deferred(ledger.run?.number ?? 0)) {
    const moves: Promise<void>[] = [];
    for await (const taken of queueEntries(storage, queue)) {
      moves.push(committer.commit({ taken, movedTo: retryQueue(queueOwner(queue)) }));
    }
    await Promise.all(moves);
  }
}

/** The oldest other run that has something to finish. */
export function dueRun(flow: FlowState): Run | undefined {
  const { ledger, deployment } = flow;
  const isDue = ({ number, waiting = [] }: Run): boolean =>
    ledger.deferred(number).length > 0 || waiting.some((id) => !awaitsFailures(flow, id, number));
  return [...ledger.earlierRuns.values()]
    .sort((a, b) => a.number - b.number)
    .find((run) => fits(run, deployment) && isDue(run));
}
