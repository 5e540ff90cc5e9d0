import { flowStatusSchema, type Subscription } from '@millrace/flow/api';
import { Subscriptions } from '../connections/subscriptions.ts';
import type { ServedFlows } from '../flows/served-flows.ts';
import { millracePackage } from '../package-folder.ts';
import type { Deployment } from '../runtime/plan/deployment.ts';
import { atMost } from '../runtime/signal.ts';
import type { Monitor } from './monitor.ts';

/** A name that ends in `_total` is a counter, and any other a gauge. */
const METRICS = {
  millrace_info: 'Always 1, with the release as a label.',
  millrace_flow_state: '1 for the state that the flow is in.',
  millrace_flow_trouble: '1 while the flow has failed, is stalled, or has missed a run.',
  millrace_flow_history_bytes: "The size of the flow's log, which is its history and its queues.",
  millrace_flow_last_run_start_seconds: 'When its latest run began, since 1970.',
  millrace_processor_up: '1 while it is started and can work.',
  millrace_processor_records_in_total: 'Records that it has taken.',
  millrace_processor_records_out_total: 'Records that it has sent on.',
  millrace_processor_seconds_total: 'The time that it has worked.',
  millrace_processor_held_records: 'The failures that it holds.',
  millrace_source_lag_messages: 'What its broker has that it has not committed.',
  millrace_source_lag_bytes: "What its server's log has that it has not committed.",
  millrace_queue_records: 'Records that wait.',
  millrace_queue_bytes: 'Their size.',
  millrace_queue_fill_ratio: 'At 1 the queue is full.',
  millrace_alert_deliveries_total: 'Tries to deliver an alert.',
  millrace_cluster_workers: "The cluster's workers.",
  process_cpu_seconds_total: 'User and system time.',
  process_resident_memory_bytes: 'Memory in use.',
  process_start_time_seconds: 'When the engine started, since 1970.',
};

type Labels = Record<string, string>;
type Add = (name: keyof typeof METRICS, labels: Labels, value: number | boolean) => void;

const quoted = (text: string): string => `"${text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** A server that is down must not hold up the other figures, nor be asked again while it has not answered. */
const LAG_WAIT_MS = 3000;
const asked = new WeakMap<Deployment, Promise<Subscription[]>>();

async function addLags(flows: ServedFlows, flow: string, deployment: Deployment, add: Add): Promise<void> {
  if (!deployment.isEndless) return;
  const listing =
    asked.get(deployment) ??
    new Subscriptions(flows.engine, deployment.prepared).list().finally(() => asked.delete(deployment));
  asked.set(deployment, listing);
  const adding = listing.then((subscriptions) => {
    for (const { processor, lag } of subscriptions)
      if (lag) add(`millrace_source_lag_${lag.unit}`, { flow, processor }, lag.amount);
  });
  await atMost(LAG_WAIT_MS, adding);
}

async function addFlows(flows: ServedFlows, monitor: Monitor, add: Add): Promise<void> {
  const lags: Promise<void>[] = [];
  for (const [flow, status] of Object.entries(await flows.statuses())) {
    const controller = await flows.controller(flow);
    lags.push(addLags(flows, flow, controller.deployment, add));
    for (const state of flowStatusSchema.shape.state.options)
      add('millrace_flow_state', { flow, state }, status.state === state);
    for (const [kind, isSo] of monitor.troublesOf(flow)) add('millrace_flow_trouble', { flow, kind }, isSo);
    const segments = await controller.storage.log.segments();
    add(
      'millrace_flow_history_bytes',
      { flow },
      segments.reduce((sum, { bytes }) => sum + bytes, 0),
    );
    const startedAt = (await controller.ledger()).run?.stamp?.startedAt;
    if (startedAt) add('millrace_flow_last_run_start_seconds', { flow }, startedAt / 1000);

    for (const [processor, { state, held }] of Object.entries(status.processors)) {
      const labels = { flow, processor };
      const total = controller.meter.totals.get(processor);
      add('millrace_processor_up', labels, state === 'running' || state === 'idle' || state === 'heldBack');
      add('millrace_processor_held_records', labels, held);
      add('millrace_processor_records_in_total', labels, total?.in ?? 0);
      add('millrace_processor_seconds_total', labels, (total?.ms ?? 0) / 1000);
      // A series that begins above zero would hide its first failures from `increase`.
      for (const [name, count] of Object.entries({ failure: 0, ...total?.out })) {
        add(
          'millrace_processor_records_out_total',
          { ...labels, relationship: controller.deployment.redact(name) },
          count,
        );
      }
    }
    for (const [queue, { count, bytes, fill }] of Object.entries(status.queues)) {
      add('millrace_queue_records', { flow, queue }, count);
      add('millrace_queue_bytes', { flow, queue }, bytes);
      add('millrace_queue_fill_ratio', { flow, queue }, fill);
    }
  }
  await Promise.all(lags);
}

/** In Prometheus's text format. */
export async function metricsOf(flows: ServedFlows, monitor: Monitor): Promise<string> {
  const samples = new Map<keyof typeof METRICS, string>();
  const add: Add = (name, labels, value) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quoted(text)}`);
    samples.set(name, `${samples.get(name) ?? ''}${name}${pairs.length > 0 ? `{${pairs}}` : ''} ${Number(value)}\n`);
  };
  add('millrace_info', { version: millracePackage().version }, 1);
  await addFlows(flows, monitor, add);
  for (const [outcome, count] of Object.entries(monitor.deliveries))
    add('millrace_alert_deliveries_total', { outcome }, count);
  const { cluster } = flows.engine;
  if (cluster) add('millrace_cluster_workers', {}, (await cluster.workers()).length);
  const { user, system } = process.cpuUsage();
  add('process_cpu_seconds_total', {}, (user + system) / 1e6);
  add('process_resident_memory_bytes', {}, process.memoryUsage.rss());
  add('process_start_time_seconds', {}, Math.round(performance.timeOrigin / 1000));
  return Array.from(samples, ([name, lines]) => {
    return `# HELP ${name} ${METRICS[name]}\n# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}\n${lines}`;
  }).join('');
}
