import {
  type Connection,
  carriedBy,
  entryOf,
  exitOf,
  type FlowProcessor,
  INPUT,
  OUTPUT,
  own,
  relationshipsOf,
  SUB_FLOW,
} from '@millrace/flow';
import type { FlowTest } from '@millrace/flow/test-file';
import { didYouMean, type JsonObject } from '@millrace/records';
import {
  defineService,
  describeProcessor,
  Fault,
  type ProcessorDefinition,
  Registry,
  type ServiceDefinition,
  type SourceDefinition,
} from '@millrace/sdk';
import { LOOKUP, type LookupService } from '@millrace/sdk/kit/lookup/lookup-service';
import { z } from 'zod';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import type { Deployment } from '../runtime/plan/deployment.ts';
import { HttpStandIn } from './http-stand-in.ts';
import { lookupFrom } from './lookup-stand-in.ts';
import { emitter, filesOf, followingRules, quietSink, tap, withStandIns } from './stand-ins.ts';
import { byRelationship, invalidTest, type TestRecord } from './written-records.ts';

/** Gives the lookup services that a test has no table for. */
export type LiveLookups = (service: string) => Promise<LookupService>;

/** A test that is older than a sub-flow has the ids of what was moved into it. */
function whatWasMeant(id: string, known: string[]): string {
  const moved = known.find((other) => other.endsWith(`/${id}`));
  return moved ? `If it has moved into a sub-flow, write "${moved}".` : didYouMean(id, known);
}

/** Whether a processor that is not a source can do its real work in a test. */
export function runsInTests(deployment: Deployment, id: string): boolean {
  const { type, effects, reaches } = deployment.definition(id) as ProcessorDefinition;
  return (
    type !== OUTPUT && (reaches === 'http' || (!deployment.writes(id) && (effects === 'none' || reaches !== undefined)))
  );
}

/**
 * The flow as one test runs it: the part between its inputs and its expectations, with stand-ins for all that would
 * reach outside. Which those are follows from their declarations alone.
 */
export class Staging {
  /** What has come, by the expected processor and relationship. */
  readonly seen = new Map<string, Map<string, TestRecord[]>>();
  readonly http: HttpStandIn;
  /** The processors and services that do their real work. */
  readonly real = { processors: new Set<string>(), services: new Set<string>() };
  readonly prepared: PreparedFlow;
  readonly registry: Registry;
  private readonly processors = new Map<string, FlowProcessor>();
  private readonly definitions: ProcessorDefinition[] = [];
  private readonly connections: Connection[] = [];
  /** The processors that the test's records come from, in place of their own. */
  private readonly replaced = new Map<string, Record<string, JsonObject[]>>();

  constructor(
    private readonly deployment: Deployment,
    private readonly test: FlowTest,
    private readonly liveLookups?: LiveLookups,
  ) {
    this.http = new HttpStandIn(test.http ?? []);
    for (const [id, rules] of Object.entries(test.standIns ?? {})) {
      for (const { to = 'success' } of rules) this.outlet(deployment.graph.has(id) ? id : this.unknown(id), to);
    }
    const beginnings = [...this.addInputs(), ...this.started()];
    const ends = this.addTaps();
    const { graph, flow, prepared, registry } = deployment;
    const reached = new Set(beginnings.flatMap((id) => [...graph.downstream(id)]));
    const kept = new Set([...reached].filter((id) => ends.some((end) => graph.downstream(id).has(end))));
    this.connections.push(...flow.connections.filter(({ to }) => !this.replaced.has(to)));
    for (const id of graph.ids) {
      if (kept.has(id)) this.addProcessor(id, kept);
      else if (deployment.isSource(id) && this.queriesOf(id)) this.add(id, emitter({}, this.queriesOf(id)));
    }
    const services = Object.entries(flow.services).map(([id, service]) => ({
      id,
      service,
      standIn: this.serviceFor(id),
    }));
    this.registry = new Registry(
      [...registry.processors.values(), ...this.definitions],
      [...registry.services.values(), ...services.flatMap(({ standIn }) => standIn ?? [])],
    );
    for (const id of Object.keys(test.lookups ?? {})) {
      if (!own(flow.services, id))
        throw invalidTest(`The flow has no service "${id}". ${whatWasMeant(id, Object.keys(flow.services))}`);
    }
    const bound = {
      ...flow,
      services: Object.fromEntries(
        services.map(({ id, service, standIn }) => [id, { ...service, type: standIn?.type ?? service.type }]),
      ),
      processors: Object.fromEntries(this.processors),
      connections: this.connections.filter(({ from, to }) => this.processors.has(from) && this.processors.has(to)),
    };
    this.prepared = { ...prepared, bound, problems: [] };
  }

  private unknown(id: string): never {
    const { graph, prepared } = this.deployment;
    const inside = graph.ids.filter((other) => other.startsWith(`${id}/`));
    if (inside.length > 0)
      throw invalidTest(`"${id}" is a sub-flow. Name a processor inside it: ${inside.join(', ')}.`);
    throw invalidTest(
      `The flow has no processor "${id}". ${whatWasMeant(id, [...graph.ids, ...Object.keys(prepared.steps)])}`,
    );
  }

  private relationships(id: string): string[] {
    const { deployment } = this;
    const step = own(deployment.prepared.steps, id);
    if (step) return [...step.outputs, 'failure'];
    const definition = deployment.definition(id) ?? this.unknown(id);
    if (definition.type === SUB_FLOW) return ['success'];
    return relationshipsOf(describeProcessor(definition), deployment.processor(id).config).map(({ name }) => name);
  }

  /** Where a processor's or a step's relationship is, in the expanded flow. */
  private outlet(id: string, relationship: string): { from: string; relationship: string } {
    const known = this.relationships(id);
    if (!known.includes(relationship)) {
      throw invalidTest(`"${id}" has no relationship "${relationship}". Name one of ${known.join(', ')}.`);
    }
    return this.deployment.graph.has(id)
      ? { from: id, relationship }
      : { from: exitOf(id, relationship), relationship: 'success' };
  }

  /** Ids and types in brackets cannot be a flow's own. */
  private add(id: string | undefined, definition: ProcessorDefinition, discard?: string[]): string {
    const type = `(${this.definitions.length})`;
    const { name, config = {}, disabled } = id === undefined ? ({} as FlowProcessor) : this.deployment.processor(id);
    this.definitions.push({ ...definition, type });
    this.processors.set(id ?? type, { type, name, config, disabled, discard });
    return id ?? type;
  }

  private addInputs(): string[] {
    const { deployment, replaced } = this;
    return Object.entries(this.test.input ?? {}).flatMap(([id, given]) => {
      const step = own(deployment.prepared.steps, id);
      if (Array.isArray(given) && !deployment.isSource(id)) {
        const to = step?.inputs.length === 1 ? entryOf(id, step) : deployment.graph.has(id) ? id : this.unknown(id);
        this.connections.push({ from: this.add(undefined, emitter({ success: given }), ['success']), to });
        return to;
      }
      return Object.entries(byRelationship(given)).map(([name, records]) => {
        const { from, relationship } = this.outlet(id, name);
        if (!deployment.graph.has(from)) this.unknown(id);
        replaced.set(from, { ...replaced.get(from), [relationship]: records });
        return from;
      });
    });
  }

  private started(): string[] {
    const { deployment, test } = this;
    const ids = test.start ?? (test.input ? [] : deployment.sources());
    for (const id of ids) {
      if (!deployment.graph.has(id)) this.unknown(id);
      if (!deployment.isSource(id)) throw invalidTest(`"${id}" is not a source, so it cannot be under "start".`);
      if (!this.mayStart(id))
        throw invalidTest(`A test cannot run the source "${id}". Give its records under "input".`);
    }
    return ids;
  }

  private mayStart(id: string): boolean {
    const { deployment } = this;
    const { type, reaches } = deployment.definition(id) as ProcessorDefinition;
    const takesAway = reaches === 'files' && deployment.traits(id).isRereadable === false;
    return type !== INPUT && runsInTests(deployment, id) && !takesAway && !deployment.traits(id).isEndless;
  }

  /** Other processors may ask for a source's queries, whatever records it gives. */
  private queriesOf(id: string): SourceDefinition<unknown>['queries'] {
    const { queries, config } = this.deployment.definition(id) as SourceDefinition<unknown>;
    return queries && runsInTests(this.deployment, id)
      ? (given, context) => queries(config.parse(given), context)
      : undefined;
  }

  private addTaps(): string[] {
    return Object.entries(this.test.expect).flatMap(([id, expected]) => {
      for (const name of Object.keys(byRelationship(expected))) this.outlet(id, name);
      const seen = new Map(this.relationships(id).map((name) => [name, [] as TestRecord[]]));
      this.seen.set(id, seen);
      for (const [name, records] of seen) {
        const { from, relationship } = this.outlet(id, name);
        this.connections.push({ from, to: this.add(undefined, tap(records)), relationships: [relationship] });
      }
      return this.deployment.graph.ids.filter((other) => other === id || other.startsWith(`${id}/`));
    });
  }

  private addProcessor(id: string, kept: ReadonlySet<string>): void {
    const { deployment, test } = this;
    const { config, discard = [] } = deployment.processor(id);
    const definition = deployment.definition(id) as ProcessorDefinition;
    const cutOff = deployment.graph.outputs(id).filter(({ to }) => !kept.has(to) || this.replaced.has(to));
    const dropped = [...discard, 'success', ...cutOff.flatMap(({ connections }) => connections.flatMap(carriedBy))];
    const [records, rules] = [this.replaced.get(id), own(test.standIns ?? {}, id)];
    if (records) this.add(id, emitter(records, this.queriesOf(id)), dropped);
    else if (rules) this.add(id, followingRules(id, rules), dropped);
    else if (runsInTests(deployment, id)) {
      this.real.processors.add(id);
      for (const service of deployment.servicesOf(id)) this.real.services.add(service);
      this.add(id, withStandIns(definition, { answerHttp: this.http.answer, standInFiles: filesOf(test) }), dropped);
    } else this.add(id, definition.form === 'sink' ? quietSink(definition, config) : followingRules(id, []), dropped);
  }

  private serviceFor(id: string): ServiceDefinition | undefined {
    const { flow, registry } = this.deployment;
    const { reaches, provides = LOOKUP } = registry.services.get(flow.services[id]?.type ?? '') ?? {};
    const table = own(this.test.lookups ?? {}, id);
    if (!table && (reaches === 'nothing' || reaches === 'files')) return undefined;
    this.real.services.delete(id);
    const start = () => {
      if (table) return lookupFrom(id, table);
      if (provides === LOOKUP && this.liveLookups) return this.liveLookups(id);
      const advice =
        provides === LOOKUP ? 'Give its answers under "lookups".' : 'Give this processor rules under "standIns".';
      throw new Fault('no_stand_in', `A test does not run the service "${id}". ${advice}`);
    };
    return defineService({ type: `(${id})`, summary: '', provides, config: z.unknown(), start, check: () => [] });
  }
}
