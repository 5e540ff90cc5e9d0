import { exitOf, flowPorts, heldQueue, innerId, isPartOf, outerId, own, type Ports } from '@millrace/flow';
import type { FlowStatus, ProcessorStatus, QueueStatus } from '@millrace/flow/api';
import { sum } from '../../ui/index.ts';
import { localId, mapQueue, type Nesting } from '../sub-flows/nesting.ts';

/** A step is in the first of these states that a processor inside it is in. */
const STATES: ProcessorStatus['state'][] = [
  'invalid',
  'retrying',
  'heldBack',
  'running',
  'idle',
  'finished',
  'stopped',
  'disabled',
];

function stepStatus(
  step: string,
  { inputs, outputs }: Ports,
  processors: FlowStatus['processors'],
): ProcessorStatus | undefined {
  const members = Object.entries(processors).flatMap(([id, status]) => (isPartOf(id, step) ? status : []));
  const [lead] = members.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  if (!lead) return undefined;
  const entries = inputs.flatMap((name) => own(processors, innerId(step, name)) ?? []);
  const exits = outputs.map((name) => [name, own(processors, exitOf(step, name))] as const);
  const held = sum(members.map((it) => it.held));
  const failed = own(processors, exitOf(step, 'failure'));
  const leaving = (counts: 'out' | 'recent'): Record<string, number> => ({
    ...Object.fromEntries(exits.map(([name, exit]) => [name, exit?.[counts].success ?? 0])),
    failure: failed?.[counts].success ?? held,
  });
  return {
    state: lead.state,
    reason: lead.reason,
    in: sum(entries.map((it) => it.in)),
    out: leaving('out'),
    recent: leaving('recent'),
    counters: {},
    rate: sum((entries.length > 0 ? entries : exits.map(([, exit]) => exit)).map((it) => it?.rate ?? 0)),
    held,
    notices: members.flatMap(({ notices }) => notices),
  };
}

/** The connection on the canvas that a queue belongs to. Undefined for one inside a step. */
export function wireOf(queue: string, { subFlows }: Nesting): string | undefined {
  const [from = '', to = ''] = queue.split('>');
  const step = outerId(to);
  const inner = own(subFlows, step)?.flow;
  const isEntry = inner !== undefined && flowPorts(inner).inputs.some((name) => innerId(step, name) === to);
  return from !== '' && (outerId(from) !== step || isEntry || to === step) ? mapQueue(queue, outerId) : undefined;
}

/** The queue that stands behind a wire or a step's failures: of several, the longest. */
export function queueBehind(queue: string, { queues, processors }: FlowStatus, nesting: Nesting): string {
  const behind = [
    ...Object.entries(queues).flatMap(([id, { count }]) => (wireOf(id, nesting) === queue ? { id, count } : [])),
    ...Object.entries(processors).flatMap(([id, { held }]) =>
      heldQueue(outerId(id)) === queue ? { id: heldQueue(id), count: held } : [],
    ),
  ];
  return behind.sort((a, b) => b.count - a.count)[0]?.id ?? queue;
}

/** Totals can be looked up like the rest, but are left out of lists, where they would count twice. */
function withTotals<Item>(items: Record<string, Item>, totals: Map<string, Item | undefined>): Record<string, Item> {
  const all = Object.assign(Object.create(null), items);
  for (const [id, value] of totals) if (value && !(id in all)) Object.defineProperty(all, id, { value });
  return all;
}

function inStep(outer: FlowStatus, { version, damage }: FlowStatus): FlowStatus {
  const local = <Item>(items: Record<string, Item>): Record<string, Item> => {
    const isInside = (key: string): boolean => key.split(/[>!]/).every((id) => id === '' || localId(id) !== undefined);
    const inside = Object.entries(items).filter(([key]) => isInside(key));
    return Object.fromEntries(inside.map(([key, item]) => [mapQueue(key, (id) => localId(id) ?? id), item]));
  };
  const [processors, queues] = [local(outer.processors), local(outer.queues)];
  const held = sum(Object.values(processors).map((it) => it.held));
  const queued = sum(Object.values(queues).map((it) => it.count));
  return { ...outer, version, damage, processors, queues, held, queued };
}

/** The engine's statuses with the open flow's as its canvas needs it: by its own ids, and with totals for its steps. */
export function canvasStatuses(nesting: Nesting, flows: Record<string, FlowStatus>): Record<string, FlowStatus> {
  const { flowId, within, subFlows } = nesting;
  const [itself, outer] = [own(flows, flowId), within && own(flows, within.root)];
  const steps = Object.entries(subFlows).filter(([step]) => step === outerId(step));
  if (!itself || (!outer && steps.length === 0)) return flows;
  const status = outer ? inStep(outer, itself) : itself;
  const wires = new Map<string, QueueStatus>();
  for (const [queue, { count, bytes, fill, rate, stuck }] of Object.entries(status.queues)) {
    const wire = wireOf(queue, nesting);
    if (wire === undefined) continue;
    const before = wires.get(wire) ?? { count: 0, bytes: 0, fill: 0, rate: 0 };
    wires.set(wire, {
      count: before.count + count,
      bytes: before.bytes + bytes,
      fill: Math.max(before.fill, fill),
      rate: before.rate + rate,
      stuck: before.stuck ?? stuck,
    });
  }
  const totals = new Map(steps.map(([step, { flow }]) => [step, stepStatus(step, flowPorts(flow), status.processors)]));
  const seen = {
    ...status,
    processors: withTotals(status.processors, totals),
    queues: withTotals(status.queues, wires),
  };
  return Object.assign(Object.create(null), flows, { [flowId]: seen });
}
