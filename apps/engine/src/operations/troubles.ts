import type { FlowStatus } from '@millrace/flow/api';
import type { Ledger } from '../runtime/commit/ledger.ts';
import type { Deployment } from '../runtime/plan/deployment.ts';
import { counted } from '../wording.ts';

export const TROUBLE_KINDS = ['failed', 'stalled', 'missed'] as const;
export type TroubleKind = (typeof TROUBLE_KINDS)[number];

/** A run that begins this much after its time counts as missed. */
const GRACE_MS = 60_000;

/** Something wrong with a flow. Its message has no fault's own text, which may quote a record. */
export interface FlowTrouble {
  /** Equal for as long as it is the same trouble. */
  identity: string;
  code: string;
  message: string;
  processor?: string;
}

export interface Sight {
  status: FlowStatus;
  ledger: Ledger;
  deployment: Deployment;
  /** Whether a processor's fault needs a person, as opposed to one that may pass. */
  isLasting(processor: string): boolean;
  /** It was running when the engine stopped, and should be now. */
  shouldRun: boolean;
}

/** When each scheduled source was last known to be due. */
export type DueTimes = [processor: string, time: number][];

export function failureIn({ status, ledger, deployment, isLasting, shouldRun }: Sight): FlowTrouble | undefined {
  if (shouldRun && (status.state === 'stopped' || status.state === 'finished')) {
    return {
      identity: 'not restarted',
      code: 'not_restarted',
      message: 'It was running, and could not be started again.',
    };
  }
  const { run } = ledger;
  for (const [processor, { state, notices }] of status.state === 'running' || status.state === 'scheduled'
    ? Object.entries(status.processors)
    : []) {
    const isFaulty = state === 'retrying' && isLasting(processor);
    const code = state === 'invalid' ? deployment.problemOf(processor)?.code : isFaulty && notices[0]?.code;
    const message = `${deployment.label(processor)} cannot work until someone mends it.`;
    if (code) return { identity: `${run?.number} ${processor} ${code}`, code, message, processor };
  }
  const failed = ledger.runsWithFailures().find(({ state }) => state !== 'open' || deployment.isEndless);
  if (!failed) return undefined;
  const count = ledger.heldIn(failed.number);
  return {
    identity: `${failed.number} ${deployment.isEndless ? count : ''}`,
    code: 'records_failed',
    message: `Run ${failed.number} holds ${counted(count, 'failed record')}.`,
  };
}

/** Tells a stall by what has not moved between sights. */
export class StallWatch {
  private since = new Map<string, { progress: string; time: number }>();

  constructor(private readonly stallAfterMs: number) {}

  stallIn({ status, ledger, deployment }: Sight): FlowTrouble | undefined {
    const before = this.since;
    this.since = new Map();
    if (status.state !== 'running') return undefined;
    const processors = Object.entries(status.processors);
    const isStill = (what: string, amount: number): boolean => {
      const progress = `${ledger.run?.number} ${amount}`;
      const earlier = before.get(what);
      const mark = earlier?.progress === progress ? earlier : { progress, time: Date.now() };
      this.since.set(what, mark);
      return Date.now() - mark.time >= this.stallAfterMs;
    };
    const stall = (what: string, code: string, message: string): FlowTrouble => {
      const time = new Date(this.since.get(what)?.time ?? 0).toISOString();
      return { identity: `${what} ${this.since.get(what)?.progress}`, code, message: `${message} since ${time}.` };
    };
    // One branch may be stuck while others move.
    const [stuck] = processors.filter(([id, { state, in: taken }]) => state === 'retrying' && isStill(id, taken));
    // A source that never ends may just have nothing to read.
    const hasWork = status.queued > 0 || (!deployment.isEndless && ledger.run?.state === 'open');
    const moved = processors.flatMap(([, it]) => [it.in, ...Object.values(it.out), ...Object.values(it.counters)]);
    const isAllStill =
      hasWork &&
      isStill(
        '',
        moved.reduce((sum, count) => sum + count, 0),
      );
    if (!stuck)
      return isAllStill ? stall('', 'no_progress', 'Its run is unfinished, and no record has moved') : undefined;
    const [processor, { notices }] = stuck;
    return {
      ...stall(processor, notices[0]?.code ?? 'retrying', `${deployment.label(processor)} has been retrying`),
      processor,
    };
  }
}

export function dueTimesIn({ status }: Sight): DueTimes {
  return Object.entries(status.processors).flatMap(
    ([id, { nextRun }]): DueTimes => (nextRun ? [[id, Date.parse(nextRun)]] : []),
  );
}

/** The first of these times that has passed with no firing. */
export function missIn(due: DueTimes, { sources }: Ledger, why: string): FlowTrouble | undefined {
  const [processor, time = 0] =
    due.find(([id, at]) => at + GRACE_MS < Date.now() && (sources.get(id)?.firedAt ?? 0) < at) ?? [];
  if (processor === undefined) return undefined;
  const message = `The run that was due at ${new Date(time).toISOString()} did not begin: ${why}.`;
  return { identity: `${processor} ${time}`, code: 'run_missed', message, processor };
}
