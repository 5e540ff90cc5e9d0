import {
  type FlowStatus,
  LIVE_PATH,
  type LiveMessage,
  type ProcessorStatus,
  type QueueStatus,
} from '@millrace/flow/api';
import { create } from 'zustand';
import { api } from '../../api/client.ts';
import { queryClient } from '../../api/queries.ts';
import { runningFlow, useNesting } from '../sub-flows/nesting.ts';
import { applyDelta } from './apply-delta.ts';
import { canvasStatuses } from './canvas-status.ts';

const HISTORY_SECONDS = 30;
const RECONNECT_MS = 1000;
/** The code that the engine closes the socket with when its sign-in has ended. */
const SIGNED_OUT = 1008;
const NO_HISTORY: number[] = [];

interface LiveState {
  flows: Record<string, FlowStatus>;
  /** Recent rates, oldest first, by `historyKey`. What has been still all that time is left out. */
  history: ReadonlyMap<string, number[]>;
  /** When the connection was lost. The numbers are from then. */
  lostAt: number | undefined;
}

export const useLive = create<LiveState>(() => ({ flows: {}, history: new Map(), lostAt: undefined }));

/** As the engine tells them. The store has them as they are seen from the open flow. */
let told: LiveState['flows'] = {};

function seen(flows = told): LiveState['flows'] {
  told = flows;
  return canvasStatuses(useNesting.getState(), flows);
}

useNesting.subscribe(() => useLive.setState({ flows: seen() }));

const historyKey = (flow: string, processor = ''): string => `${flow}/${processor}`;

function extendHistory(history: LiveState['history'], flows: LiveState['flows']): LiveState['history'] {
  const extended = new Map<string, number[]>();
  const note = (key: string, rate: number): void => {
    const earlier = history.get(key);
    if (!earlier && rate === 0) return;
    const rates = [...(earlier ?? Array(HISTORY_SECONDS).fill(0)).slice(1), rate];
    if (rates.some((past) => past > 0)) extended.set(key, rates);
  };
  for (const [flow, status] of Object.entries(flows)) {
    note(historyKey(flow), status.rate);
    for (const [processor, { rate }] of Object.entries(status.processors)) note(historyKey(flow, processor), rate);
  }
  return extended;
}

/** Keeps the store current for as long as the page is open. */
export function connectLive(): void {
  const socket = new WebSocket(`${location.origin.replace(/^http/, 'ws')}${LIVE_PATH}`);
  let first = true;
  socket.onmessage = ({ data }) => {
    const before = useLive.getState();
    const flows = seen(applyDelta(first ? {} : told, JSON.parse(data) as LiveMessage));
    first = false;
    useLive.setState({ flows, history: extendHistory(before.history, flows), lostAt: undefined });
    if (before.lostAt) void queryClient.invalidateQueries();
  };
  socket.onclose = ({ code }) => {
    useLive.setState(({ lostAt }) => ({ lostAt: lostAt ?? Date.now() }));
    reconnect(code === SIGNED_OUT ? 0 : RECONNECT_MS);
  };
}

function reconnect(afterMs: number): void {
  // A refused WebSocket does not say why; a request tells an engine that is away from one that wants a new sign-in.
  setTimeout(() => api('listFlows').then(connectLive, () => reconnect(RECONNECT_MS)), afterMs);
}

/** Shows the status that a request answered with, ahead of the next live message. */
export function showStatus(flow: string, status: FlowStatus): void {
  useLive.setState({ flows: seen(applyDelta(told, { flows: { [runningFlow(flow)]: status } })) });
}

export function useOnline(): boolean {
  return useLive(({ lostAt }) => lostAt === undefined);
}

export function useFlowStatus(flow: string): FlowStatus | undefined {
  return useLive(({ flows }) => flows[flow]);
}

export function useProcessorStatus(flow: string, processor: string): ProcessorStatus | undefined {
  return useLive(({ flows }) => flows[flow]?.processors[processor]);
}

export function useQueueStatus(flow: string, queue: string): QueueStatus | undefined {
  return useLive(({ flows }) => flows[flow]?.queues[queue]);
}

/** The last half minute's records per second, of a flow's sources or of one processor. */
export function useRateHistory(flow: string, processor?: string): number[] {
  return useLive(({ history }) => history.get(historyKey(flow, processor)) ?? NO_HISTORY);
}
