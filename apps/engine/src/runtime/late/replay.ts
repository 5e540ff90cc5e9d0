import type { ReplayResult, Sample } from '@millrace/flow/api';
import { type Batch, StepBatch } from '@millrace/records/layout';
import { originOf, REPLAY_ATTRIBUTE } from '@millrace/sdk';
import { Archive } from '../../provenance/archive.ts';
import { type Arrivals, arrivalsAt, type Wanted } from '../../provenance/arrivals.ts';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import type { Reason } from '../commit/actions.ts';
import type { QueueEntry } from '../commit/committer.ts';
import { queueEntries } from '../commit/queue-items.ts';
import type { FlowRuntime } from '../control/flow-runtime.ts';
import { refuseEdited, returnToOwnRun } from '../control/retrying.ts';
import type { Deployment } from '../plan/deployment.ts';
import { fits } from '../runs/run.ts';
import type { FlowState } from '../runs/standing.ts';
import { type Late, newTaskId } from '../stage/task.ts';
import { type Family, type Past, PastFinder, type Sighting } from './past.ts';

const REPLAY_SAMPLES = 20;

function isFirstOfKey(deployment: Deployment, { processor }: Sighting): boolean {
  return 'firstGoesTo' in (deployment.definition(processor) ?? {});
}

/** Whether `later` is the same record as `earlier` or was made from it, at a processor that it can come to. */
function leadsTo({ graph }: Deployment, earlier: Sighting, later: Sighting): boolean {
  return (
    `${later.origin}.`.startsWith(`${earlier.origin}.`) && graph.downstream(earlier.processor).has(later.processor)
  );
}

/** Why sending a record to a processor again would give a wrong result. */
function refusalOf(
  { deployment, ledger }: FlowState,
  processor: string,
  number: number | undefined,
  past: Past,
): Reason | undefined {
  const run = number === undefined ? ledger.run : ledger.runNumbered(number);
  const [result] = deployment.isEndless ? [] : deployment.downstreamWith(processor, 'needsAllInput', 'replacesOutput');
  if (past.isSuperseded || (!run && result)) {
    return { code: 'superseded', message: 'A later run has taken the place of theirs. Replay its records instead.' };
  }
  if (run && !fits(run, deployment)) {
    return {
      code: 'other_parameters',
      message: 'Their run had other parameters. `millrace replay --run` uses those again.',
    };
  }
  const before = past.pending.find((copy) => !deployment.graph.downstream(processor).has(copy.processor));
  if (before) {
    return {
      code: 'on_its_way',
      message: `They are still queued or held before it, at ${deployment.label(before.processor)}.`,
    };
  }
  const taken = past.taken.filter((sighting) => !isFirstOfKey(deployment, sighting));
  if (past.pending.length === 0) {
    const whole = taken.find(
      ({ processor: id }) => deployment.traits(id).hasRunState || deployment.traits(id).replacesOutput,
    );
    const message =
      whole &&
      `They are in the result of ${deployment.label(whole.processor)}, which would have them twice. Run the flow again.`;
    return message === undefined ? undefined : { code: 'already_in_result', message };
  }
  const shared = taken.find(
    (sighting) => past.isUntraceable || past.pending.some((copy) => leadsTo(deployment, copy, sighting)),
  );
  const message =
    shared &&
    `${deployment.label(shared.processor)} has taken a part of them that cannot be told from the rest. Retry the failures instead.`;
  return message === undefined ? undefined : { code: 'partly_written', message };
}

/**
 * Where a replayed record must not be taken again. One that has come to its end everywhere is sent again on purpose,
 * and any other only to make up for what it has missed.
 */
function notAgain(deployment: Deployment, { taken, pending }: Past): Sighting[] {
  return taken.filter((sighting) => {
    if (isFirstOfKey(deployment, sighting)) return true;
    // The steps after it need its answer.
    const isAskedAgain =
      deployment.definition(sighting.processor)?.form !== 'sink' &&
      pending.some((copy) => leadsTo(deployment, sighting, copy));
    return pending.length > 0 && !isAskedAgain;
  });
}

function lateMark(deployment: Deployment, pasts: Past[]): Late {
  const taken = new Map<string, Set<string>>();
  for (const { processor, origin } of pasts.flatMap((past) => notAgain(deployment, past))) {
    taken.set(processor, (taken.get(processor) ?? new Set<string>()).add(origin));
  }
  return taken.size > 0 ? { taken: Object.fromEntries(Array.from(taken, ([id, origins]) => [id, [...origins]])) } : {};
}

function copiesOf(pasts: Past[]): [QueueEntry, number[]][] {
  const copies = new Map<QueueEntry, Set<number>>();
  for (const { entry, row } of pasts.flatMap(({ pending }) => pending))
    copies.set(entry, (copies.get(entry) ?? new Set<number>()).add(row));
  return Array.from(copies, ([entry, rows]) => [entry, [...rows].sort((a, b) => a - b)]);
}

async function queuedByBase(storage: FlowStorage): Promise<Map<string, QueueEntry[]>> {
  const byBase = new Map<string, QueueEntry[]>();
  for await (const entry of queueEntries(storage)) {
    if (byBase.get(entry.item.base)?.push(entry) === undefined) byBase.set(entry.item.base, [entry]);
  }
  return byBase;
}

function addSamples(samples: Sample[], batch: Batch): void {
  for (let index = 0; index < batch.size && samples.length < REPLAY_SAMPLES; index++) {
    samples.push({ record: batch.text(index), attributes: batch.attributesOf(index) });
  }
}

function familyOf(arrivals: Arrivals[]): Family {
  const family: Family = new Map();
  for (const { batch, base } of arrivals) {
    const records = new StepBatch(batch, { base, delivery: '' });
    for (const [index, row] of batch.rows.entries()) {
      family.set(row, { origin: originOf(records, index), past: { taken: [], pending: [] } });
    }
  }
  return family;
}

/**
 * Sends records to a processor as they reached it, in place of their queued and held copies from there on.
 * Without a runtime it only tells what would happen.
 */
export async function replay(
  flow: FlowState & { storage: FlowStorage },
  processor: string,
  records: Wanted,
  runtime?: FlowRuntime,
): Promise<ReplayResult> {
  const { deployment, storage } = flow;
  const after = [...deployment.graph.downstream(deployment.known(processor))];
  const writers = after.filter((id) => deployment.writes(id) && !deployment.processor(id).disabled);
  const result: ReplayResult = { replayed: 0, skipped: 0, refused: [], samples: [], arrived: [], writers };
  if (runtime) {
    await returnToOwnRun(runtime);
    await runtime.arrange({ without: after });
  }
  const archive = new Archive(storage);
  const finder = new PastFinder(deployment, archive, processor, await queuedByBase(storage));
  const mark = new Map([[REPLAY_ATTRIBUTE, JSON.stringify(newTaskId())]]);
  for await (const { history, arrivals, skipped } of arrivalsAt(archive, processor, records)) {
    result.skipped += skipped;
    for (const { batch } of arrivals) addSamples(result.arrived, batch);
    const family = familyOf(arrivals);
    if (!history || family.size === 0) continue;
    await finder.follow(history, family);
    const run = arrivals[0]?.run;
    for (const [row, { past }] of family) {
      const refusal = refusalOf(flow, processor, run, past);
      if (!refusal) continue;
      family.delete(row);
      result.skipped++;
      const known = result.refused.find(({ message }) => message === refusal.message);
      if (known) known.count++;
      else result.refused.push({ ...refusal, count: 1 });
    }
    if (family.size === 0) continue;
    const pasts = Array.from(family.values(), ({ past }) => past);
    const late = lateMark(deployment, pasts);
    const sent = arrivals
      .map((arrival) => ({
        ...arrival,
        late,
        batch: arrival.batch.select(arrival.batch.rows.filter((row) => family.has(row))),
      }))
      .filter(({ batch }) => batch.size > 0);
    result.replayed += family.size;
    for (const { batch } of sent) addSamples(result.samples, batch);
    if (runtime && run !== undefined) refuseEdited(runtime, processor, run);
    const marked = sent.map((arrival) => ({ ...arrival, batch: arrival.batch.overlaid(new Map(), mark) }));
    await runtime?.queues.replay(processor, marked, copiesOf(pasts));
  }
  return result;
}
