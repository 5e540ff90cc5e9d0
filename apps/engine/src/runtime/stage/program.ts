import { heldQueue, own, retryQueue } from '@millrace/flow';
import { type Base, Batch, type Edit, outputOf, StepBatch } from '@millrace/records/layout';
import {
  type Count,
  decodeChunk,
  Fault,
  FieldWatch,
  INPUT_ATTRIBUTE,
  inForm,
  type Kept,
  type OwnedStep,
  type ProcessorDefinition,
  type Registry,
  type SourceDefinition,
  type State,
} from '@millrace/sdk';
import type { Destination } from '../../provenance/trace.ts';
import { recordHolding } from '../commit/actions.ts';
import { openItem } from '../commit/queue-items.ts';
import { pageOf } from '../late/key-journal.ts';
import { withOrigins } from '../late/origins.ts';
import { MADE_OTHERWISE, sortRepeats } from '../late/repeats.ts';
import { nodesOf, type PlanNode, type StagePlan } from '../plan/plan.ts';
import { release } from './buffers.ts';
import { Concealer } from './concealing.ts';
import { Contexts, type Host } from './contexts.ts';
import { type InFlight, Recorder } from './recorder.ts';
import { carried, routesOnly } from './routing.ts';
import { blame } from './stage-fault.ts';
import { addCount, type Task, type TaskResult } from './task.ts';

/** Frees a base's index, and the bytes that it came from. */
function free(base: Base, bytes: Uint8Array = base.bytes): void {
  if (base.scanned) release(base.scanned.members);
  release(bytes);
}

/** A processor of the stage, with its settings parsed. */
export interface Member {
  node: PlanNode;
  definition: ProcessorDefinition;
  config: unknown;
  watch: FieldWatch;
  concealer: Concealer;
  instance?: Promise<OwnedStep>;
}

/** A task under way. */
interface TaskRun {
  recorder: Recorder;
  delivery: string;
}

type Work = (batch: StepBatch, count: Count) => unknown;

/** A stage as one thread runs it: tasks in, results out, and nothing stored. */
export class Program {
  readonly contexts: Contexts;
  readonly head: Member;
  private readonly members = new Map<string, Member>();

  /** `headState` and `headKept` are given in the one thread that runs a stateful step or a sink. */
  constructor(
    private readonly plan: StagePlan,
    registry: Registry,
    host: Host,
    private readonly headState?: State,
    private readonly headKept?: Kept,
  ) {
    this.contexts = new Contexts(plan, registry, host);
    for (const node of nodesOf(plan.head)) {
      const definition = inForm(registry.processors.get(node.type) as ProcessorDefinition, node.isFed);
      const config = definition.config.parse(node.config);
      const concealer = new Concealer(plan.secrets, definition, this.contexts.of(node.id));
      this.members.set(node.id, { node, definition, config, concealer, watch: new FieldWatch(definition, config) });
    }
    this.head = this.member(plan.head.id);
  }

  member(id: string): Member {
    return this.members.get(id) as Member;
  }

  /** Starts a step's or a queued sink's instance, once. */
  instance(member: Member): Promise<OwnedStep> | undefined {
    const { node, definition, config } = member;
    if (!('start' in definition)) return undefined;
    const context = () => ({
      ...this.contexts.of(node.id),
      state: this.headState as State,
      kept: this.headKept as Kept,
      inputs: node.inputs,
      scratchFolder: () => this.contexts.scratchFolder(node.id),
      run: node.run,
      isReopened: this.plan.isReopened,
      isEndless: this.plan.isEndless,
      startedOver: this.plan.startedOver,
    });
    member.instance ??= blame(node.id, () => definition.start(config, context()));
    return member.instance;
  }

  /** Starts all instances side by side, so that none waits for the first batch to reach it. */
  async start(): Promise<void> {
    await Promise.all(Array.from(this.members.values(), (member) => this.instance(member)));
  }

  async run({ id, version, input }: Task): Promise<TaskResult> {
    const { head } = this;
    const item = 'queued' in input ? input.queued.item : undefined;
    const taskRun = { recorder: new Recorder(id, version, head.node.run, item?.snapshot), delivery: item?.id ?? id };
    const { recorder } = taskRun;
    if ('queued' in input) {
      const inFlight = openItem(input.queued);
      const part = await this.readyRows(inFlight, taskRun);
      if (part?.length !== 0)
        await this.visit(head, part ? { ...inFlight, batch: inFlight.batch.select(part) } : inFlight, taskRun);
      // A step that works in parts may still need the bytes, and a stateful one may keep them.
      if (!part && head.definition.form !== 'stateful') free(inFlight.batch.base);
      return { ...recorder.finish(), part };
    } else if ('chunk' in input) {
      const source = head.definition as SourceDefinition<unknown>;
      const { records, unreadable } = await blame(head.node.id, () => decodeChunk(source, input.chunk, head.config));
      const { counters } = recorder.tally(head.node.id);
      for (const [name, amount] of Object.entries(input.chunk.counts ?? {})) addCount(counters, name, amount);
      const read = (batch: Batch): InFlight => ({
        ...recorder.arrive(head.concealer.batch(batch)),
        source: head.node.id,
      });
      if (records.size > 0 && input.isOnlyQueued) this.queueAsRead(read(records), recorder);
      else if (records.size > 0) await this.visit(head, read(records), taskRun);
      if (unreadable?.size) {
        const inFlight = { ...read(unreadable), unreadable: true };
        recorder.tally(head.node.id).in += unreadable.size;
        await this.route(head, inFlight, routesOnly(new Map([['failure', unreadable.rows]])), 0, taskRun);
      }
      free(records.base, input.chunk.bytes);
    } else {
      const step = await this.instance(head);
      const late = this.plan.isReopened ? {} : undefined;
      await this.apply(head, { batch: Batch.of([]), base: id, attempts: 0, late }, taskRun, (batch, count) =>
        input.hook === 'timer' ? step?.onTimer?.(batch, count) : step?.onRunEnd?.(batch, count, input.end),
      );
    }
    return recorder.finish();
  }

  async close(): Promise<void> {
    this.contexts.abort();
    await Promise.allSettled(Array.from(this.members.values(), async ({ instance }) => (await instance)?.close?.()));
    await this.contexts.close();
  }

  private queueAsRead(inFlight: InFlight, recorder: Recorder): void {
    const { id, run } = this.head.node;
    const edit = routesOnly(new Map([['success', inFlight.batch.rows]]));
    const from = recorder.step(inFlight, edit, {
      processor: id,
      kind: 'source',
      ms: 0,
      destinations: [['success', [id]]],
    });
    recorder.enqueue(retryQueue(id), { ...inFlight, from }, run);
  }

  private async readyRows({ batch, base }: InFlight, { delivery }: TaskRun): Promise<number[] | undefined> {
    const step = await this.instance(this.head);
    const indexes = await blame(this.head.node.id, () => step?.ready?.(new StepBatch(batch, { base, delivery })));
    return indexes?.map((index) => batch.rows[index] as number);
  }

  private async visit(member: Member, arrived: InFlight, taskRun: TaskRun): Promise<void> {
    const { node, definition, config } = member;
    const step = await this.instance(member);
    const { inFlight, firsts } = arrived.late ? await this.admitLate(member, arrived, taskRun) : { inFlight: arrived };
    if (inFlight.batch.size === 0) return;
    await this.apply(member, inFlight, taskRun, async (batch, count) => {
      if (definition.form === 'source') definition.refine?.(batch, config);
      else if ('encode' in definition) taskRun.recorder.send(node.id, await definition.encode(batch, config));
      else if (definition.form === 'step' || node.keySeed === undefined) await step?.onBatch(batch, count);
      else {
        const keys = definition.keysOf?.(batch, config) ?? [];
        await step?.onBatch(batch, count);
        taskRun.recorder.noteKeys(pageOf(batch, inFlight.base, keys, node.keySeed, definition.firstGoesTo));
      }
      if (firsts && 'firstGoesTo' in definition) {
        batch.each((at) => firsts.has(batch.rows[at] as number) && batch.route(at, definition.firstGoesTo as string));
      }
    });
  }

  /**
   * Deals with the retried or replayed records that a processor must not get, and answers with the rest. `firsts` are
   * those that it found to be the first with their key before, as they still are.
   */
  private async admitLate(
    member: Member,
    inFlight: InFlight,
    taskRun: TaskRun,
  ): Promise<{ inFlight: InFlight; firsts?: Set<number> }> {
    const { node, definition } = member;
    const taken = inFlight.late?.taken && own(inFlight.late.taken, node.id);
    if (!taken && !node.lateRefusal) return { inFlight };
    const only = (rows: number[]): InFlight => ({ ...inFlight, batch: inFlight.batch.select(rows) });
    const { fresh, repeated, doubtful } = sortRepeats(inFlight, taken ?? []);
    if ('firstGoesTo' in definition) return { inFlight, firsts: new Set(repeated) };
    if (repeated.length > 0) {
      await this.apply(member, only(repeated), taskRun, (batch) => {
        batch.setAttributeAll('replay.skipped', node.id);
        if (definition.form !== 'sink') batch.each((index) => batch.useUp(index));
      });
    }
    if (doubtful.length > 0) recordHolding(taskRun.recorder, only(doubtful), node.id, MADE_OTHERWISE, node.run);
    if (!node.lateRefusal) return { inFlight: only(fresh) };
    if (fresh.length > 0) recordHolding(taskRun.recorder, only(fresh), node.id, node.lateRefusal, node.run);
    return { inFlight: only([]) };
  }

  private async apply(member: Member, inFlight: InFlight, taskRun: TaskRun, work: Work): Promise<void> {
    const { recorder, delivery } = taskRun;
    const tally = recorder.tally(member.node.id);
    const { definition } = member;
    const isRepeatable = definition.form === 'step' && definition.effects !== 'writes';
    const batch = new StepBatch(inFlight.batch, { base: inFlight.base, delivery }, isRepeatable);
    member.watch.look(inFlight.batch, tally.fields);
    const started = performance.now();
    await blame(member.node.id, () => work(batch, (name, amount) => addCount(tally.counters, name, amount)));
    const ms = performance.now() - started;
    tally.in += batch.size;
    tally.ms += ms;
    if (batch.size > 0) await this.route(member, inFlight, member.concealer.edit(batch.toEdit()), ms, taskRun);
    if (batch.emitted.size > 0) {
      const arrival = batch.emitted.toArrival();
      const { batch: _, routes, ...lineage } = arrival;
      const { source, late } = inFlight;
      const needsOrigins = member.node.stampsOrigins || late?.taken;
      const made = needsOrigins ? withOrigins(arrival, batch, this.plan.endId) : arrival.batch;
      await this.route(
        member,
        { ...recorder.arrive(member.concealer.batch(made), lineage), source, late },
        routesOnly(routes),
        ms,
        taskRun,
      );
    }
  }

  /** Records a step, and sends each relationship's records on. */
  private async route(member: Member, input: InFlight, edit: Edit, ms: number, taskRun: TaskRun): Promise<void> {
    const { node, definition } = member;
    const { recorder } = taskRun;
    const destinations = Array.from(edit.routes.keys(), (name): [string, Destination] => [
      name,
      destinationOf(member, name),
    ]);
    const kind = definition.form === 'stateful' ? 'step' : definition.form;
    const from = recorder.step(input, edit, { processor: node.id, kind, ms, destinations });
    for (const [name, rows] of edit.routes) addCount(recorder.tally(node.id).out, name, rows.length);

    const leaving = (batch: Batch, failed: boolean): InFlight => ({
      batch,
      base: input.base,
      from,
      attempts: input.attempts + Number(failed),
      source: input.source,
      late: input.late,
    });
    if (destinations.some(([, destination]) => destination === 'held')) {
      const held = { ...leaving(outputOf(input.batch, edit, 'failure'), true), unreadable: input.unreadable };
      recorder.enqueue(heldQueue(node.id), held, node.run);
    }
    for (const { queue, relationships, next, input: name } of node.edges) {
      for (const { batch: sent, failed } of carried(input.batch, edit, relationships)) {
        const batch = name === undefined ? sent : sent.withAttributes({ [INPUT_ATTRIBUTE]: name });
        recorder.pass(queue, batch.size);
        if (next) await this.visit(this.member(next.id), leaving(batch, failed), taskRun);
        else recorder.enqueue(queue, leaving(batch, failed), node.run);
      }
    }
  }
}

function destinationOf({ node, definition }: Member, relationship: string): Destination {
  const targets = node.edges.filter((edge) => edge.relationships.includes(relationship)).map(({ to }) => to);
  if (targets.length > 0) return [...new Set(targets)];
  if (relationship === 'success' && definition.form === 'sink') return 'delivered';
  if (node.discard.includes(relationship)) return 'discarded';
  // A sink that runs with no input has the form of a source.
  if (relationship === 'success' && definition.form === 'source' && definition.effects === 'writes') return 'delivered';
  if (relationship === 'failure') return 'held';
  throw new Fault('unhandled_relationship', `"${node.id}" sent records to "${relationship}", which leads nowhere.`);
}
