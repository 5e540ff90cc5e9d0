import { heldQueue } from '@millrace/flow';
import type { FlowRuntime } from './flow-runtime.ts';
import type { Run } from './run.ts';

/** What a run has read, if each of its sources can tell. */
export function inputOf({ deployment, ledger }: FlowRuntime, run: Run): string | undefined {
  const inputs = deployment.sources().map((id) => {
    const definition = deployment.definition(id);
    const progress = ledger.sources.get(id);
    if (definition?.form !== 'source' || progress?.run !== run.number || progress.position == null) return undefined;
    if (deployment.problemOf(id)) return undefined;
    const input = definition.inputAt?.(progress.position, definition.config.parse(deployment.processor(id).config));
    return input === undefined ? undefined : [id, input];
  });
  return inputs.includes(undefined) ? undefined : JSON.stringify(inputs);
}

/**
 * Drops the failures of earlier runs over the very same input. This run has handled those records or holds them
 * itself, so a retry would double them. Past a step that remembers earlier runs, the old copy may be the only one.
 */
export async function dropSuperseded({ deployment, ledger, queues, host }: FlowRuntime, run: Run): Promise<void> {
  if (run.input === undefined) return;
  const repeated = ledger
    .runsWithFailures()
    .filter(
      ({ number, input, parameters }) => number < run.number && input === run.input && parameters === run.parameters,
    )
    .map(({ number }) => number);
  if (repeated.length === 0) return;
  const enabled = deployment.enabled();
  const remembering = enabled.filter((id) => {
    const definition = deployment.definition(id);
    if (definition?.form !== 'stateful') return false;
    return definition.remembersRuns?.(definition.config.parse(deployment.processor(id).config)) ?? false;
  });
  for (const processor of enabled) {
    const queue = heldQueue(processor);
    if (!ledger.queues.has(queue) || remembering.some((id) => deployment.graph.downstream(id).has(processor))) continue;
    const count = await queues.drop(queue, ({ item }, rows) => (repeated.includes(item.run) ? rows : []));
    if (count === 0) continue;
    const message = `This run read the same input again, so the failures of earlier runs are no longer held: ${count}.`;
    host.remark({ kind: 'inform', processor, message });
  }
}
