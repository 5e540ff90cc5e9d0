import { queueOwner } from '@millrace/flow';
import { stringify } from '@millrace/records';
import { planStages, type StagePlan } from '../plan/plan.ts';
import { standingOf } from '../runs/standing.ts';
import type { StageEnvironment } from './pipeline.ts';
import { type StageListener, StageRunner } from './stage-runner.ts';

/** The stages that are running. A change restarts only those that it concerns. */
export class Stages {
  /** By their plan's text. */
  private readonly runners = new Map<string, StageRunner>();
  private byMember = new Map<string, StageRunner>();

  constructor(
    private readonly environment: StageEnvironment,
    private readonly listener: StageListener,
  ) {}

  all(): StageRunner[] {
    return [...this.runners.values()];
  }

  of(processor: string): StageRunner | undefined {
    return this.byMember.get(processor);
  }

  /** Makes exactly these processors work. `once` is one more, which takes a single record. */
  async arrange(active: readonly string[], once?: string): Promise<void> {
    for (;;) {
      const plans = this.plan(active, once);
      const stale = [...this.runners].filter(([text]) => !plans.has(text));
      if (stale.length === 0) {
        for (const runner of this.runners.values()) runner.refresh();
        for (const [text, plan] of plans) {
          if (this.runners.has(text)) continue;
          this.runners.set(text, new StageRunner(plan, this.environment, this.listener, plan.head.id === once));
        }
        this.byMember = new Map(this.all().flatMap((runner) => Array.from(runner.members, (id) => [id, runner])));
        return;
      }
      // While they stop they may still queue records, which can change the plan.
      await Promise.all(stale.map(([, runner]) => runner.stop()));
      for (const [text] of stale) this.runners.delete(text);
    }
  }

  private plan(active: readonly string[], once: string | undefined): Map<string, StagePlan> {
    const { deployment, dispatcher, ledger } = this.environment;
    const backlogged = new Set(ledger.waiting().map(queueOwner));
    const plans = planStages(deployment, {
      active: new Set(once === undefined ? active : [...active, once]),
      standsAlone: (id) => id === once || backlogged.has(id),
      isCutAfter: (id) => id === once,
      standingOf: (id) => standingOf(this.environment, id),
      whyHere: (id) => dispatcher.whyHere?.(deployment, id),
      run: ledger.run,
    });
    return new Map(plans.map((plan) => [stringify([plan, plan.head.id === once]), plan]));
  }
}
