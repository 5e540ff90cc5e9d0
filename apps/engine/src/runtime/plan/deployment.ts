import path from 'node:path';
import {
  carriedBy,
  conceal,
  DEFAULT_INPUT,
  DEFAULT_QUEUE_BYTES,
  DEFAULT_QUEUE_LIMIT,
  type Flow,
  type FlowProcessor,
  isError,
  isPartOf,
  labelOf,
  own,
  type Part,
  type Problem,
  parseSize,
  type ServiceUse,
  serviceUses,
  writes,
} from '@millrace/flow';
import { inForm, type ProcessorDefinition, type Registry } from '@millrace/sdk';
import { catalogueFor } from '../../flows/binding.ts';
import type { PreparedFlow } from '../../flows/prepared-flow.ts';
import { UserError } from '../../user-error.ts';
import type { Invocation } from '../runs/run.ts';
import { firingOrder } from './firing-order.ts';
import { Graph, type Link } from './graph.ts';
import { type Traits, traitsOf } from './traits.ts';

export interface QueueLimit {
  count: number;
  bytes: number;
}

/** A version of a flow, with what the runtime needs to know about it. */
export class Deployment {
  readonly flow: Flow;
  readonly folder: string;
  readonly graph: Graph;
  readonly errors: Problem[];
  /** Its run ends only when it is stopped. */
  readonly isEndless: boolean;
  /** The sources that declare queries. */
  readonly querySources: Pick<FlowProcessor, 'type' | 'config'>[];
  readonly fileWriters: Pick<FlowProcessor, 'type' | 'config'>[];
  private readonly invalid = new Map<string, Problem>();
  private readonly declared = new Map<string, Traits>();
  private readonly byTraits = new Map<string, string[]>();
  private order: Map<string, string[]> | undefined;
  private uses: ServiceUse[] | undefined;

  constructor(
    readonly prepared: PreparedFlow,
    readonly version: number,
    readonly registry: Registry,
    readonly invocation?: Invocation,
  ) {
    this.flow = prepared.bound;
    this.folder = path.dirname(prepared.file);
    this.graph = new Graph(this.flow);
    this.errors = prepared.problems.filter(isError);
    for (const problem of this.errors.toReversed())
      for (const id of this.affectedBy(problem)) this.invalid.set(id, problem);
    this.isEndless = this.sources().some((id) => this.traits(id).isEndless);
    this.querySources = this.declaring('queries', this.sources());
    this.fileWriters = this.declaring('writesFile', this.graph.ids);
  }

  processor(id: string): FlowProcessor {
    return this.flow.processors[id] as FlowProcessor;
  }

  /** The id, if the flow has such a processor. */
  known(id: string): string {
    if (this.graph.has(id)) return id;
    throw new UserError('not_found', 'unknown_processor', `The flow has no processor "${id}".`);
  }

  definition(id: string): ProcessorDefinition | undefined {
    const definition = this.graph.has(id) ? this.registry.processors.get(this.processor(id).type) : undefined;
    return definition && inForm(definition, this.graph.inputs(id).length > 0);
  }

  writes(id: string): boolean {
    return this.graph.has(id) && writes(this.definition(id), this.processor(id).config);
  }

  /** A processor's name, quoted for a message. */
  label(id: string): string {
    return labelOf(id, own(this.flow.processors, id));
  }

  /** The error that keeps a processor from running. */
  problemOf(id: string): Problem | undefined {
    return this.invalid.get(id);
  }

  enabled(): string[] {
    return this.graph.ids.filter((id) => !this.processor(id).disabled);
  }

  isSource(id: string): boolean {
    return this.definition(id)?.form === 'source';
  }

  sources(): string[] {
    return this.enabled().filter((id) => this.isSource(id));
  }

  /** What a processor declares under its settings, or nothing while it is invalid. */
  traits(id: string): Traits {
    let traits = this.declared.get(id);
    if (!traits) {
      const definition = this.problemOf(id) ? undefined : this.definition(id);
      const resolvePath = (relative: string): string => path.resolve(this.folder, relative);
      const redact = (text: string): string => this.redact(text);
      traits = definition ? traitsOf(definition, this.processor(id), { resolvePath, redact }) : {};
      this.declared.set(id, traits);
    }
    return traits;
  }

  /** Those among a processor and all after it that have a trait. */
  downstreamWith(id: string, ...anyOf: (keyof Traits)[]): string[] {
    return this.having(...anyOf).filter((other) => this.graph.downstream(id).has(other));
  }

  /** Those among a processor and all before it that have a trait. */
  upstreamWith(id: string, ...anyOf: (keyof Traits)[]): string[] {
    return this.having(...anyOf).filter((other) => this.graph.downstream(other).has(id));
  }

  having(...anyOf: (keyof Traits)[]): string[] {
    const ids =
      this.byTraits.get(String(anyOf)) ?? this.enabled().filter((id) => anyOf.some((it) => this.traits(id)[it]));
    this.byTraits.set(String(anyOf), ids);
    return ids;
  }

  /** What a link carries to each named input of the processor at its end. */
  waysOf({ to, relationships, connections }: Link): { input?: string; relationships: string[] }[] {
    if (!this.definition(to)?.inputs) return [{ relationships }];
    const names = new Set(connections.map(({ input = DEFAULT_INPUT }) => input));
    return Array.from(names, (name) => ({
      input: name,
      relationships: connections.filter(({ input = DEFAULT_INPUT }) => input === name).flatMap(carriedBy),
    }));
  }

  inputsOf(id: string): string[] {
    return [...new Set(this.graph.inputs(id).flatMap((link) => this.waysOf(link).flatMap(({ input }) => input ?? [])))];
  }

  /** The processors that must finish before a source fires. */
  awaitedBy(source: string): string[] {
    this.order ??= firingOrder(this);
    return this.order.get(source) ?? [];
  }

  /** The services that a processor uses, and those that they use. */
  servicesOf(id: string): string[] {
    const { flow, registry } = this;
    if (Object.keys(flow.services).length === 0) return [];
    this.uses ??= serviceUses(flow, catalogueFor(flow, registry));
    const { uses } = this;
    const usedBy = (section: Part['section'], user: string): string[] =>
      uses.filter(({ by }) => by.section === section && by.id === user).map(({ service }) => service);
    const found = new Set(usedBy('processors', id));
    for (const service of found) for (const other of usedBy('services', service)) found.add(other);
    return [...found].filter((service) => own(flow.services, service));
  }

  limitOf(queue: string): QueueLimit {
    const connections = this.graph.links.get(queue)?.connections ?? [];
    const bytes = connections.find(({ limitBytes }) => limitBytes)?.limitBytes;
    return {
      count: connections.find(({ limit }) => limit)?.limit ?? DEFAULT_QUEUE_LIMIT,
      bytes: parseSize(bytes ?? DEFAULT_QUEUE_BYTES) || 1,
    };
  }

  redact(message: string): string {
    return conceal(message, this.prepared.secrets);
  }

  /** The types and settings of the valid ones whose definitions have this member. */
  private declaring(member: string, ids: string[]): Pick<FlowProcessor, 'type' | 'config'>[] {
    return ids
      .filter((id) => member in (this.definition(id) ?? {}) && !this.problemOf(id))
      .map((id) => ({ type: this.processor(id).type, config: this.processor(id).config }));
  }

  private affectedBy({ path: [section, name] }: Problem): string[] {
    const { ids } = this.graph;
    if (section === 'processors' && name !== undefined) return ids.filter((id) => isPartOf(id, String(name)));
    if (section === 'services') return ids.filter((id) => this.servicesOf(id).includes(String(name)));
    const connection = section === 'connections' && this.flow.connections[Number(name)];
    return connection ? [connection.from] : ids;
  }
}
