import { heldQueue, queueOwner } from '@millrace/flow';
import type { FlowStatus, Notice, ProcessorStatus, QueueStatus } from '@millrace/flow/api';
import type { Ledger } from '../commit/ledger.ts';
import type { Deployment } from '../plan/deployment.ts';
import { RESULT_WAITS } from '../runs/ending.ts';
import { mayResume } from '../runs/run.ts';
import { notYetStarted } from '../runs/waiting-sources.ts';
import { fillOf } from '../stage/back-pressure.ts';
import { emptyTally } from '../stage/task.ts';
import type { FlowRuntime } from './flow-runtime.ts';
import type { Meter } from './meter.ts';
import type { Remarks } from './remarks.ts';

export interface Observation {
  deployment: Deployment;
  ledger: Ledger;
  meter: Meter;
  remarks: Remarks;
  runtime: FlowRuntime | undefined;
  isLockedElsewhere: boolean;
}

function stateOf(id: string, observation: Observation): Pick<ProcessorStatus, 'state' | 'reason'> {
  const { deployment, runtime, ledger, meter } = observation;
  const problem = deployment.problemOf(id);
  if (deployment.processor(id).disabled) return { state: 'disabled' };
  // An error that is about the whole flow is not each processor's own.
  if (problem && (problem.path.length > 1 || runtime?.started.has(id)))
    return { state: 'invalid', reason: problem.message };
  if (observation.isLockedElsewhere) return { state: 'running' };
  const runner = runtime?.stages.of(id);
  if (!runner && runtime?.started.has(id) && notYetStarted(observation).has(id)) {
    const awaited = deployment.awaitedBy(id).map((other) => deployment.label(other));
    return {
      state: 'heldBack',
      reason: awaited.length > 0 ? `It waits for ${awaited.join(' and ')} to finish.` : 'Its source has not fired yet.',
    };
  }
  if (!runner)
    return { state: flowState(observation) === 'finished' && ledger.tallies.has(id) ? 'finished' : 'stopped' };
  const { trouble, heldBackBy } = runner;
  if (trouble?.processor === id) return { state: 'retrying', reason: deployment.redact(trouble.message) };
  if (trouble)
    return { state: 'heldBack', reason: `It waits for ${deployment.label(trouble.processor)}, which is retrying.` };
  const { head } = runner.plan;
  const isReading = ledger.sources.get(head.id)?.done === false;
  if (heldBackBy && (isReading || !deployment.isSource(head.id))) {
    return { state: 'heldBack', reason: `The queue before ${deployment.label(queueOwner(heldBackBy))} is full.` };
  }
  return { state: runner.isBusy || isReading || meter.rate(id) > 0 ? 'running' : 'idle' };
}

/** The meter looks back a few seconds, but what has stopped moves nothing now. */
function rateOf(id: string, mover: string | undefined, { meter, runtime }: Observation): number {
  return mover !== undefined && runtime?.started.has(mover) ? meter.rate(id) : 0;
}

function processorStatus(id: string, observation: Observation): ProcessorStatus {
  const { deployment, ledger, meter, remarks, runtime } = observation;
  const tally = ledger.tallies.get(id) ?? emptyTally();
  const declared = (deployment.definition(id)?.counters ?? []).map((name) => [name, 0]);
  const trouble = runtime?.stages.of(id)?.trouble;
  const faults: Notice[] = [];
  if (trouble?.processor === id) {
    const { code, message, tries, since, remedy } = trouble;
    faults.push({
      severity: 'error',
      code,
      message: deployment.redact(message),
      count: tries,
      time: new Date(since).toISOString(),
      remedy,
    });
  }
  if (
    ledger.run?.state === 'ended' &&
    ledger.run.waiting?.includes(id) &&
    !remarks.of(id).some(({ code }) => code === RESULT_WAITS.code)
  ) {
    faults.push({
      severity: 'warning',
      ...RESULT_WAITS,
      count: 1,
      time: new Date(ledger.run.stamp?.startedAt ?? 0).toISOString(),
    });
  }
  const recent = meter.recent(id);
  // A schedule begins each run from nothing, which would make the figure blink.
  const timed = tally.in > 0 ? tally : recent;
  const nextRun = runtime?.nextFiring(id);
  return {
    ...stateOf(id, observation),
    in: tally.in,
    out: { ...tally.out },
    counters: { ...Object.fromEntries(declared), ...tally.counters },
    recent: { ...recent.out },
    rate: rateOf(id, id, observation),
    msPerRecord: timed.in > 0 ? timed.ms / timed.in : undefined,
    held: ledger.total(heldQueue(id)).count,
    information: remarks.latest(id),
    notices: [...faults, ...remarks.of(id)],
    nextRun: nextRun === undefined || !Number.isFinite(nextRun) ? undefined : new Date(nextRun).toISOString(),
  };
}

function whyStuck(name: string, { state, reason }: ProcessorStatus): string | undefined {
  if (state === 'stopped' || state === 'disabled') return `${name} is ${state}.`;
  if (state === 'invalid') return `${name} cannot run. ${reason}`;
  if (state === 'retrying') return `${name} is waiting to retry. ${reason}`;
  return state === 'heldBack' ? `${name} is held back. ${reason}` : undefined;
}

function flowState({ runtime, ledger, isLockedElsewhere }: Observation): FlowStatus['state'] {
  if (isLockedElsewhere) return 'elsewhere';
  if (!runtime?.started.size) return ledger.run?.state === 'ended' ? 'finished' : 'stopped';
  const isScheduled = [...runtime.started].some((id) => runtime.nextFiring(id) !== undefined);
  return isScheduled && !runtime.hasOpenRun ? 'scheduled' : 'running';
}

export function flowStatus(observation: Observation): FlowStatus {
  const { deployment, ledger } = observation;
  const { graph } = deployment;
  const processors = new Map(graph.ids.map((id) => [id, processorStatus(id, observation)]));
  const queues = new Map<string, QueueStatus>();
  for (const queue of new Set([...graph.links.keys(), ...ledger.waiting()])) {
    const consumer = processors.get(queueOwner(queue));
    if (!consumer) continue;
    const { count, bytes } = ledger.total(queue);
    const stuck = count > 0 ? whyStuck(deployment.label(queueOwner(queue)), consumer) : undefined;
    const rate = rateOf(queue, graph.links.get(queue)?.from, observation);
    queues.set(queue, { count, bytes, fill: fillOf(queue, deployment, ledger), rate, stuck });
  }
  const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);
  const state = flowState(observation);
  return {
    state,
    resumable: state === 'stopped' && mayResume(ledger.run, deployment),
    version: deployment.version,
    rate: sum(deployment.sources().map((id) => rateOf(id, id, observation))),
    queued: sum(Array.from(queues.values(), ({ count }) => count)),
    held: sum(Array.from(processors.values(), ({ held }) => held)),
    processors: Object.fromEntries(processors),
    queues: Object.fromEntries(queues),
  };
}
