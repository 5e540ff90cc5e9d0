import {
  connectionQueue,
  deferredQueue,
  deferredRun,
  heldQueue,
  isHeldQueue,
  keptQueue,
  queueOwner,
  retryQueue,
} from '@millrace/flow';
import { deleteRange, type Key, type Write } from '../../storage/ports.ts';
import { queueEntries } from '../commit/queue-items.ts';
import type { Graph } from '../plan/graph.ts';
import type { Run } from '../runs/run.ts';
import { runStateName } from '../runs/standing.ts';
import type { FlowRuntime } from './flow-runtime.ts';

/** Processors' new ids by their old ones. */
export type Moves = ReadonlyMap<string, string>;

const COPIED_AT_ONCE = 1000;

function movedQueue(queue: string, moves: Moves, graph: Graph): string {
  const owner = moves.get(queueOwner(queue)) ?? queueOwner(queue);
  const run = deferredRun(queue);
  if (run !== undefined) return deferredQueue(owner, run);
  if (isHeldQueue(queue)) return heldQueue(owner);
  const from = queue.slice(0, queue.indexOf('>'));
  const moved = connectionQueue({ from: moves.get(from) ?? from, to: owner });
  if (moved === queue || graph.links.has(moved)) return moved;
  // Records keep their order in whichever of a processor's queues they wait.
  return graph.inputs(owner)[0]?.queue ?? retryQueue(owner);
}

function movedRun(run: Run, moves: Moves): Run {
  const moved = (id: string): string => moves.get(id) ?? id;
  const byId = (entries: Record<string, string> | undefined): Record<string, string> | undefined =>
    entries && Object.fromEntries(Object.entries(entries).map(([id, value]) => [moved(id), value]));
  const { settings, files, waiting, replaced, remains } = run;
  return {
    ...run,
    settings: byId(settings),
    files: byId(files),
    waiting: waiting?.map(moved),
    replaced: replaced?.map(moved),
    remains: remains && { ...remains, positions: remains.positions.map(([id, at]) => [moved(id), at]) },
  };
}

async function moveRange({ storage: { store } }: FlowRuntime, from: Key, to: Key): Promise<void> {
  await deleteRange(store, to);
  for (;;) {
    const page = await store.range(from, { limit: COPIED_AT_ONCE });
    if (page.length === 0) return;
    await store.commit(page.flatMap(({ key, value }): Write[] => [[key], [[...to, ...key.slice(from.length)], value]]));
  }
}

/** Gives processors that have other ids in the next version their records, state, position and counts. */
export async function moveProcessors(runtime: FlowRuntime, moves: Moves, next: Graph): Promise<void> {
  const { ledger, storage, committer, started } = runtime;
  const { keys } = storage;
  await runtime.stages.arrange([]);
  const runs = [...ledger.earlierRuns.values(), ...(ledger.run ? [ledger.run] : [])];
  for (const [from, to] of moves) {
    const names = [[from, to], ...runs.map(({ number }) => [runStateName(from, number), runStateName(to, number)])];
    for (const [before, after] of names as [string, string][]) {
      await moveRange(runtime, keys.state(before), keys.state(after));
      await moveRange(runtime, keys.queue(keptQueue(before)), keys.queue(keptQueue(after)));
      await moveRange(runtime, keys.keyJournal(before), keys.keyJournal(after));
    }
    if (started.delete(from)) started.add(to);
  }
  for (const queue of [...ledger.queues.keys()]) {
    const movedTo = movedQueue(queue, moves, next);
    const moving: Promise<void>[] = [];
    if (movedTo !== queue)
      for await (const taken of queueEntries(storage, queue)) moving.push(committer.commit({ taken, movedTo }));
    await Promise.all(moving);
  }
  const tallies = new Map(
    [...ledger.tallies].flatMap(([id, tally]) => (moves.has(id) ? [[moves.get(id) as string, tally] as const] : [])),
  );
  await committer.commit({
    run: ledger.run && movedRun(ledger.run, moves),
    earlierRuns: Array.from(ledger.earlierRuns, ([number, run]) => [number, movedRun(run, moves)]),
    sources: [...ledger.sources]
      .flatMap(([id, progress]) => (moves.has(id) ? [[moves.get(id) as string, progress] as const] : []))
      .map(([id, progress]) => [id, progress]),
    result: { bases: [], outputs: [], payloads: [], passed: new Map(), tallies },
  });
}
