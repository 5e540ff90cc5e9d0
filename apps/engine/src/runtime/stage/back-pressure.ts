import type { Ledger } from '../commit/ledger.ts';
import type { Deployment } from '../plan/deployment.ts';
import type { Link } from '../plan/graph.ts';
import { nodesOf, type StagePlan } from '../plan/plan.ts';

/** How full a queue is, against the nearer of its limits, once `coming` more records have arrived. */
export function fillOf(queue: string, deployment: Deployment, ledger: Ledger, coming = 0): number {
  const limit = deployment.limitOf(queue);
  const { count, bytes } = ledger.total(queue);
  return Math.max((count + coming) / limit.count, bytes / limit.bytes);
}

/**
 * Decides when a stage may take more. A queue inside a loop never pauses the loop, which could then not drain it;
 * it closes the loop's entrances instead.
 */
export class BackPressure {
  private readonly exits: string[];
  private readonly loop: string[];

  constructor(
    private readonly plan: StagePlan,
    private readonly deployment: Deployment,
    private readonly ledger: Ledger,
  ) {
    const { graph } = deployment;
    const head = plan.head.id;
    const leadsBack = ({ to }: Pick<Link, 'to'>): boolean => graph.downstream(to).has(head);
    const queued = nodesOf(plan.head).flatMap(({ edges }) => edges.filter(({ next }) => !next));
    this.exits = queued.filter((edge) => !leadsBack(edge)).map(({ queue }) => queue);
    this.loop = graph.inputs(head).some((link) => graph.inLoop(link))
      ? [...graph.links.values()]
          .filter((it) => graph.downstream(head).has(it.from) && leadsBack(it))
          .map((it) => it.queue)
      : [];
  }

  /** The queue that holds the stage back, counting records that are still on their way. */
  fullExit(coming = 0): string | undefined {
    return this.exits.find((queue) => fillOf(queue, this.deployment, this.ledger, coming) >= 1);
  }

  /** The queues that the stage may take from now. */
  openInputs(): string[] {
    const inputs = this.ledger.waitingFor(this.plan.head.id);
    const isLoopFull = this.loop.some((queue) => fillOf(queue, this.deployment, this.ledger) >= 1);
    return isLoopFull ? inputs.filter((queue) => this.loop.includes(queue)) : inputs;
  }
}
