import {
  type Catalogue,
  carriedBy,
  type FlowProcessor,
  isJsonObject,
  mayStayOpen,
  type QueryType,
  relationshipsOf,
} from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';
import { type ImportDraft, withoutParameters } from '../draft.ts';
import type { Options } from './options.ts';

export const PRESET = { preset: 'sugarcube' };

/** Where records leave a processor. The relationship is `success` unless named. */
export interface Outlet {
  id: string;
  relationship?: string;
}

/** A user's value as a setting in which nothing is taken for a parameter. */
export function literal<Given extends Json>(value: Given): Given {
  if (typeof value === 'string') return withoutParameters(value) as Given;
  if (Array.isArray(value)) return value.map(literal) as Given;
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [literal(name), literal(item)])) as Given;
}

/**
 * The flow as it grows, plugin by plugin. Sugarcube hands each plugin both the units and the queries. Here they take
 * connections of their own: `units` and `queries` are where each has got to.
 */
export class Chain {
  /** Empty until a plugin makes some. */
  units: Outlet[] = [];
  /** The plugin being converted, and those after it. */
  plugin = '';
  later: string[] = [];
  /** The Multiplex that has not been ended yet. */
  multiplex: string | undefined;
  /** The latest MultiplexEnd. */
  multiplexEnd: string | undefined;
  private readonly routers = new Map<string, string>();
  private readonly parameters = new Map<string, string>();

  constructor(
    readonly draft: ImportDraft,
    readonly options: Options,
    public queries: Outlet,
    /** What is known of the pipeline as a whole. */
    readonly pipeline: { plugins: string[]; loopbackHosts: string[]; rebase(path: string): string },
  ) {}

  differs(message: string): void {
    this.draft.report('differs', this.plugin, message);
  }

  /** The `#{reference}` of a parameter, which is added on first use. */
  parameter(name: string, value: string, description: string): string {
    if (!this.parameters.has(name))
      this.parameters.set(name, this.draft.addParameter(name, { description, default: value }));
    return this.parameters.get(name) as string;
  }

  /** Adds a processor that takes these records. Settings that are undefined are left out. */
  after(inputs: Outlet[], type: string, name: string, settings: Record<string, Json | undefined> = {}): Outlet {
    const config = Object.fromEntries(
      Object.entries(settings).filter(([, value]) => value !== undefined),
    ) as JsonObject;
    return this.place(inputs, { type, name, config });
  }

  place(inputs: Outlet[], processor: FlowProcessor): Outlet {
    const to = this.draft.addProcessor(processor);
    for (const { id: from, relationship } of inputs)
      this.draft.flow.connections.push({ from, to, ...(relationship && { relationships: [relationship] }) });
    return { id: to };
  }

  /** Sends the units through a processor. */
  step(type: string, name: string, settings?: Record<string, Json | undefined>): Outlet {
    const outlet = this.after(this.units, type, name, settings);
    this.units = [outlet];
    return outlet;
  }

  /** What Sugarcube does after each plugin. It is needed after those that may leave a unit lacking something. */
  refill(): void {
    this.units = [this.filled(this.units)];
  }

  filled(units: Outlet | Outlet[], settings: JsonObject = {}): Outlet {
    const marker = this.options.text('marker');
    const all = { ...PRESET, source: this.plugin, marker: marker && literal(marker), ...settings };
    return this.after([units].flat(), 'Identify', 'Fill in the units', all);
  }

  /** The queries, once the plugins so far have finished. */
  queriesAfterUnits(queries = this.queries): Outlet {
    if (this.units.length === 0) return queries;
    this.units = [this.after([...this.units, queries], 'HoldQueries', 'Wait for the steps so far')];
    return { ...(this.units[0] as Outlet), relationship: 'queries' };
  }

  /** The queries of one type, for a plugin that makes units of them. */
  queriesOf(type: QueryType): Outlet {
    const { processors } = this.draft.flow;
    const id =
      this.routers.get(this.queries.id) ?? this.after([this.queries], 'Route', 'Queries by type', { routes: {} }).id;
    this.routers.set(this.queries.id, id);
    const { routes } = (processors[id] as FlowProcessor).config as { routes: JsonObject };
    routes[type] = `/type = '${type}'`;
    return this.queriesAfterUnits({ id, relationship: type });
  }

  /** Adds units to those so far: one with a known id is merged into it. `areDistinct` if no id comes twice among them. */
  add(added: Outlet, { areDistinct = false, areFilled = false } = {}): void {
    // The store merges repeats in the same way, and without waiting for the last unit.
    const isOnlyStored = this.later.length > 0 && this.later.every((plugin) => plugin === 'mongodb_store');
    const needsUniting = this.units.length > 0 || !(areDistinct || isOnlyStored);
    this.units = [...this.units, added];
    if (needsUniting) this.step('Unite', 'One unit for each id', PRESET);
    if (!areFilled) this.refill();
  }

  /** Whether records from this processor reach the units' current place. */
  leadsToUnits(id: string): boolean {
    const reached = new Set([id]);
    for (const from of reached) for (const it of this.draft.flow.connections) if (it.from === from) reached.add(it.to);
    return this.units.some((outlet) => reached.has(outlet.id));
  }

  /** Sugarcube drops what is left at a pipeline's end, and the queries that no plugin reads. */
  discardLooseEnds(catalogue: Catalogue): void {
    const { processors, connections } = this.draft.flow;
    for (const [id, processor] of Object.entries(processors)) {
      const type = catalogue.processors.find((known) => known.type === processor.type);
      if (!type) continue;
      const connected = connections.filter(({ from }) => from === id).flatMap(carriedBy);
      const names = relationshipsOf(type, processor.config).map(({ name }) => name);
      const loose = names.filter((name) => !connected.includes(name) && !mayStayOpen(type, name));
      if (loose.length > 0) processor.discard = loose;
    }
  }
}

/** Converts one plugin, at the chain's end. */
export type Converter = (chain: Chain) => void;
