import path from 'node:path';
import { heldQueue, own, queueOwner } from '@millrace/flow';
import type { SourceDefinition } from '@millrace/sdk';
import { DamagedEntry } from '../../storage/ports.ts';
import { formatCount } from '../../wording.ts';
import { SUPERSEDE } from '../commit/actions.ts';
import type { QueueEntry } from '../commit/committer.ts';
import { loadItem, openItem } from '../commit/queue-items.ts';
import type { FlowRuntime } from '../control/flow-runtime.ts';
import type { Deployment } from '../plan/deployment.ts';
import { fits, type Run } from './run.ts';
import { awaitsFailures, type FlowState } from './standing.ts';

/** Whether a source's records come again for this processor, in a run that takes the place of an earlier one. */
type IsReadAgain = (source: string, processor: string) => boolean;

/** What a run has read, for those of its sources that can tell. */
export function inputOf({ deployment, ledger }: FlowState, run: Run): string {
  const inputs = deployment.sources().flatMap((id) => {
    const definition = deployment.definition(id) as SourceDefinition<unknown>;
    const { run: number, position } = ledger.sources.get(id) ?? {};
    if (number !== run.number || position == null || deployment.problemOf(id)) return [];
    const input = definition.inputAt?.(position, definition.config.parse(deployment.processor(id).config));
    return input === undefined ? [] : [[id, input]];
  });
  return JSON.stringify(inputs);
}

function sourcesOf(deployment: Deployment, id: string): string[] {
  return deployment.sources().filter((source) => deployment.graph.downstream(source).has(id));
}

/**
 * Whether a run that has ended read a source whole, for the same outputs as an earlier run. A changed input counts
 * where outputs are overwritten. Where they are only added to it is the next delivery, and the earlier is still owed.
 */
function rereading({ deployment, ledger }: FlowState, earlier: Run, later: Run): IsReadAgain {
  const [before, now] = [earlier, later].map(({ input }) => new Map<string, string>(JSON.parse(input ?? '[]')));
  return (source, processor) => {
    const { isStream, isIncremental, isEndless, settings } = deployment.traits(source);
    const isSameSource = earlier.settings
      ? own(earlier.settings, source) === settings
      : earlier.parameters === later.parameters;
    const wasRead =
      ledger.sources.get(source)?.run === later.number && !ledger.sources.get(source)?.isWaiting && !later.isDrained;
    if (!wasRead || isStream || isIncremental || isEndless || !fits(earlier, deployment)) return false;
    // Past a step that remembers earlier runs, the earlier copy is the only one.
    if (deployment.upstreamWith(processor, 'remembersRuns').length > 0) return false;
    if (now?.has(source) && now.get(source) === before?.get(source)) return true;
    const writers = [...deployment.graph.downstream(processor)].filter((id) => deployment.writes(id));
    // A file that is added to is still owed the earlier delivery's records.
    if (writers.some((id) => deployment.traits(id).file && !deployment.traits(id).replacesOutput)) return false;
    if (deployment.downstreamWith(processor, 'replacesOutput').some((id) => earlier.replaced?.includes(id)))
      return true;
    if (!isSameSource) return false;
    if (deployment.downstreamWith(processor, 'replacesOutput').length > 0) return true;
    // What a URL answers may be only the latest of its data.
    if (deployment.definition(source)?.reaches === 'http') return false;
    return writers.length === 0 || writers.some((id) => deployment.traits(id).isKeyed);
  };
}

/** Leaves out the rows whose input is no longer there, so that no run can have read them again. */
async function stillThere(
  { deployment, storage }: FlowRuntime,
  entry: QueueEntry,
  sources: string[],
  rows: number[],
): Promise<number[]> {
  const telling = sources.filter((id) => (deployment.definition(id) as SourceDefinition<unknown>).areGone);
  const loaded = telling.length > 0 && (await loadItem(storage, entry));
  if (!loaded || loaded instanceof DamagedEntry) return rows;
  const { batch } = openItem(loaded);
  const attributes = rows.map((_, index) => batch.attributesOf(index));
  const context = { resolvePath: (relative: string): string => path.resolve(deployment.folder, relative) };
  const answers = await Promise.all(
    telling.map((id) => {
      const source = deployment.definition(id) as SourceDefinition<unknown>;
      const { success, data } = source.config.safeParse(deployment.processor(id).config);
      return success ? source.areGone?.(attributes, data, context) : undefined;
    }),
  );
  return rows.filter((_, index) => answers.some((areGone) => areGone?.[index] === false));
}

/** Drops a run's records from these queues where they are read again. Answers how many, by processor. */
async function dropReadAgain(
  runtime: FlowRuntime,
  run: Run,
  queues: string[],
  isReadAgain: IsReadAgain,
): Promise<Map<string, number>> {
  const { deployment } = runtime;
  const isRedone = (id: string, sources = sourcesOf(deployment, id)): boolean =>
    sources.length > 0 && sources.every((source) => isReadAgain(source, id));
  const counts = new Map<string, number>();
  for (const queue of queues) {
    const holder = queueOwner(queue);
    // A processor that was removed has no outputs left to judge by.
    if (!deployment.graph.has(holder)) continue;
    // A result that waits for the record, and that no run makes anew, would be wrong without it.
    if (run.waiting?.some((id) => deployment.graph.downstream(holder).has(id) && !isRedone(id))) continue;
    const count = await runtime.queues.drop(
      queue,
      (entry, rows) => {
        const { run: number, source } = entry.item;
        const sources = source !== undefined && deployment.isSource(source) ? [source] : sourcesOf(deployment, holder);
        return number === run.number && isRedone(holder, sources) ? stillThere(runtime, entry, sources, rows) : [];
      },
      SUPERSEDE,
    );
    if (count > 0) counts.set(holder, (counts.get(holder) ?? 0) + count);
  }
  return counts;
}

/** Drops what an unfinished run has queued and held, where a run that starts over reads it again. Answers how many. */
export async function dropForStartingOver(runtime: FlowRuntime, run: Run): Promise<number> {
  const { deployment, ledger } = runtime;
  const counts = await dropReadAgain(
    runtime,
    run,
    [...ledger.queues.keys()],
    (source) => !deployment.traits(source).isStream,
  );
  return [...counts.values()].reduce((sum, count) => sum + count, 0);
}

/** Drops the failures of earlier runs whose place this one has taken: it has handled those records, or holds them itself. */
export async function dropSuperseded(runtime: FlowRuntime, run: Run): Promise<boolean> {
  const { ledger, host, committer } = runtime;
  let hasDropped = false;
  for (const earlier of ledger.runsWithFailures().filter(({ number }) => number < run.number)) {
    const queues = ledger.holdersIn(earlier.number).map(heldQueue);
    const isReadAgain = rereading(runtime, earlier, run);
    const counts = await dropReadAgain(runtime, earlier, queues, isReadAgain);
    for (const [processor, count] of counts) {
      const message = `This run read the same source again, so the failures of run ${earlier.number} are no longer held: ${formatCount(count)}.`;
      host.remark({ kind: 'inform', processor, message });
    }
    if (counts.size === 0) continue;
    // What waited for those records alone lacks them, and this run has made it anew.
    const waiting = earlier.waiting?.filter((id) => awaitsFailures(runtime, id, earlier.number));
    await committer.commit({ earlierRuns: [[earlier.number, { ...earlier, waiting, isAbandoned: true }]] });
    hasDropped = true;
  }
  return hasDropped;
}

/** The other runs that may still complete a processor's output, unless no run can take another's place there. */
export function pendingRuns({ deployment, ledger }: FlowState, id: string): number[] | undefined {
  if (deployment.upstreamWith(id, 'isStream', 'isIncremental', 'isEndless', 'remembersRuns').length > 0)
    return undefined;
  return [...ledger.earlierRuns.values(), ...(ledger.run ? [ledger.run] : [])]
    .filter(({ number, isAbandoned }) => !isAbandoned || ledger.heldIn(number) + ledger.deferred(number).length > 0)
    .map(({ number }) => number);
}
