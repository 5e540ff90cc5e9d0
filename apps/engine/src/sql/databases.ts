import path from 'node:path';
import { own, writes } from '@millrace/flow';
import type { DatabaseCheck, ReplicationSlot } from '@millrace/flow/api';
import type { JsonObject } from '@millrace/records';
import { Fault } from '@millrace/sdk';
import { pathResolver } from '../access/confinement.ts';
import type { Engine } from '../engine.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import { DurableState } from '../runtime/commit/durable-state.ts';
import { Deployment } from '../runtime/plan/deployment.ts';
import { keysOf } from '../storage/keys.ts';
import { UserError } from '../user-error.ts';

const TIMEOUT_MS = 30_000;

const family = () => import('@millrace/processors/sql');

/** All that the API and the command line do with the SQL databases of one flow. */
export class FlowDatabases {
  private readonly deployment: Deployment;
  private readonly context;

  constructor(
    private readonly engine: Engine,
    private readonly prepared: PreparedFlow,
  ) {
    this.deployment = new Deployment(prepared, 0, engine.registry);
    const resolvePath = pathResolver(path.dirname(prepared.file), prepared.confinement);
    this.context = { resolvePath, signal: AbortSignal.timeout(TIMEOUT_MS) };
  }

  async check(section: 'processors' | 'services', id: string): Promise<DatabaseCheck> {
    const part = own<{ type: string; config: JsonObject }>(this.prepared.bound[section], id);
    if (!part) throw new UserError('not_found', 'not_found', `The flow has no "${id}" among its ${section}.`);
    const isWritten = writes(this.engine.registry.processors.get(part.type), part.config);
    const check = await (await family()).checkDatabase(part.config, isWritten, this.context);
    return { ...check, stages: check.stages.map((it) => ({ ...it, message: this.deployment.redact(it.message) })) };
  }

  async slots(): Promise<ReplicationSlot[]> {
    const slots: ReplicationSlot[] = [];
    for (const processor of Object.keys(this.prepared.bound.processors)) {
      const slot = await (await this.slotOf(processor))?.describe();
      if (slot) slots.push({ processor, ...slot, problem: slot.problem && this.deployment.redact(slot.problem) });
    }
    return slots;
  }

  async dropSlot(processor: string): Promise<void> {
    const slot = await this.slotOf(processor);
    if (!slot) throw new UserError('not_found', 'no_slot', `"${processor}" has made no replication slot.`);
    await slot.drop().catch((error) => {
      if (!(error instanceof Fault)) throw error;
      const advice = error.code === 'sql_busy' ? ' Stop the flow first.' : '';
      throw new UserError('conflict', error.code, this.deployment.redact(error.message) + advice);
    });
  }

  private async slotOf(id: string) {
    const { engine, prepared } = this;
    const processor = own(prepared.bound.processors, id);
    const state = new DurableState({ store: engine.store, keys: keysOf(engine.flowKey(prepared.file)) }, id);
    return processor && (await family()).slotOf(processor, state, this.context);
  }
}
