import type { Subscription } from '@millrace/flow/api';
import { Fault, type SubscriptionContext, type SubscriptionDefinition } from '@millrace/sdk';
import type { Engine } from '../engine.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import { DurableState } from '../runtime/commit/durable-state.ts';
import { Deployment } from '../runtime/plan/deployment.ts';
import { keysOf } from '../storage/keys.ts';
import { UserError } from '../user-error.ts';
import { asking } from './asking.ts';

/** What servers keep for the sources of one flow, such as replication slots. */
export class Subscriptions {
  private readonly deployment: Deployment;

  constructor(
    private readonly engine: Engine,
    prepared: PreparedFlow,
  ) {
    this.deployment = new Deployment(prepared, 0, engine.registry);
  }

  async list(only?: string): Promise<Subscription[]> {
    const ids = this.deployment.graph.ids.filter((id) => id === (only ?? id));
    return (await Promise.all(ids.map((id) => this.describe(id)))).filter((it) => it !== undefined);
  }

  async drop(id: string): Promise<void> {
    const { drop } = this.definitionOf(this.deployment.known(id)) ?? {};
    if (!drop || !(await this.describe(id))) {
      throw new UserError('not_found', 'no_subscription', `${this.deployment.label(id)} has nothing to drop.`);
    }
    await this.ask(id, drop).catch(({ code, message }: Fault) => {
      throw new UserError('conflict', code, message);
    });
  }

  private async describe(processor: string): Promise<Subscription | undefined> {
    const definition = this.definitionOf(processor);
    if (!definition) return undefined;
    const found = await this.ask(processor, definition.describe).catch(({ message }: Fault) => ({ problem: message }));
    return found && { processor, kind: definition.kind, canDrop: definition.drop !== undefined, ...found };
  }

  private definitionOf(id: string): SubscriptionDefinition<unknown> | undefined {
    const definition = this.deployment.definition(id);
    return definition?.form === 'source' ? definition.subscription : undefined;
  }

  private ask<Answer>(
    id: string,
    ask: (config: unknown, context: SubscriptionContext) => Promise<Answer>,
  ): Promise<Answer> {
    const { engine, deployment } = this;
    const keys = keysOf(engine.flowKey(deployment.prepared.file));
    const state = new DurableState({ store: engine.store, keys }, id);
    return asking(engine, deployment, id, (context) => {
      const problem = deployment.errors.find(
        ({ path: [section, owner, part] }) => section === 'processors' && owner === id && part === 'config',
      );
      if (problem) throw new Fault(problem.code, problem.message);
      return ask(deployment.definition(id)?.config.parse(deployment.processor(id).config), { ...context, state });
    });
  }
}
