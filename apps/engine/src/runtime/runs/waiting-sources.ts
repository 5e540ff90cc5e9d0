import type { FlowState } from './standing.ts';

/** The sources that have yet to fire in the current run, once others have finished. */
export function waitingSources({ deployment, ledger }: FlowState): string[] {
  return deployment
    .sources()
    .filter((id) => ledger.sources.get(id)?.isWaiting && ledger.sources.get(id)?.run === ledger.run?.number);
}

/** The processors that will still get records from a source that waits. */
export function behindWaiting(flow: FlowState): Set<string> {
  return new Set(waitingSources(flow).flatMap((id) => [...flow.deployment.graph.downstream(id)]));
}

/** Those that nothing else feeds. They are not started, or a lookup would read its table before that is written. */
export function notYetStarted(flow: FlowState): Set<string> {
  const { deployment } = flow;
  const waiting = waitingSources(flow);
  const others = deployment.sources().filter((id) => !waiting.includes(id));
  return new Set(
    [...behindWaiting(flow)].filter((id) => !others.some((source) => deployment.graph.downstream(source).has(id))),
  );
}

/** What a source waits for, with all that feeds it. Undefined while one of those cannot finish yet. */
export function awaitedBranch(flow: FlowState, source: string): Set<string> | undefined {
  const { deployment } = flow;
  const awaited = deployment.awaitedBy(source);
  const branch = new Set(
    deployment.enabled().filter((id) => awaited.some((last) => deployment.graph.downstream(id).has(last))),
  );
  return waitingSources(flow).some((id) => branch.has(id)) ? undefined : branch;
}
