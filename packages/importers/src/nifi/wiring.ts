import {
  type Catalogue,
  type Connection,
  connectionQueue,
  DEFAULT_QUEUE_BYTES,
  DEFAULT_QUEUE_LIMIT,
  type FlowProcessor,
  mayStayOpen,
  own,
  type ProcessorType,
  parseSize,
  relationshipsOf,
} from '@millrace/flow';
import { type AddedStep, ITS_INPUT, type Outlet, settingsOf } from './conversion.ts';
import type { Arrival } from './graph.ts';
import type { Link, Processor } from './model.ts';
import type { Surroundings } from './part.ts';
import type { Placed } from './parts.ts';

interface Exit {
  id: string;
  relationships: string[];
}

/** What becomes of a relationship's records. Where several of NiFi's are one here, the later fate wins. */
const FATES = ['dropped', 'kept', 'connected'] as const;
type Fate = (typeof FATES)[number];

/** Makes the connections, the steps that conversions add, and the lists of what is discarded. */
export class Wiring {
  /** The ids of the steps that were added beside each processor. */
  readonly added = new Map<Processor, string[]>();
  private readonly stepIds = new Map<AddedStep, string>();
  private readonly addedIds = new Set<string>();
  private readonly connections = new Map<string, Connection & { relationships: string[] }>();
  private readonly fates = new Map<string, Map<string, Fate>>();

  constructor(
    private readonly placed: Map<Processor, Placed>,
    private readonly around: Surroundings,
    private readonly catalogue: Catalogue,
  ) {
    for (const processor of placed.keys()) this.wire(processor);
    for (const [id, processor] of Object.entries(around.draft.flow.processors)) this.settle(id, processor);
    around.draft.flow.connections = [...this.connections.values()];
    this.disableStranded();
  }

  /** One that waited for input in NiFi, and has lost its connections, would start by itself here. */
  private disableStranded(): void {
    const { nifi, draft } = this.around;
    const fedThere = new Set(nifi.links.filter(({ from, to }) => from !== to).map(({ to }) => to));
    const fedHere = new Set(draft.flow.connections.map(({ to }) => to));
    for (const [processor, { id }] of this.placed) {
      if (!fedThere.has(processor.id) || fedHere.has(id) || !this.typeOf(id)?.canBeSource) continue;
      (draft.flow.processors[id] as FlowProcessor).disabled = true;
      draft.report(
        'manual',
        processor.name,
        'No records can reach it, so it is disabled. With no input it is a source.',
      );
    }
  }

  private placeOf(processor: Processor): Placed {
    return this.placed.get(processor) as Placed;
  }

  private outletOf(processor: Processor, relationship: string): Outlet {
    return own(this.placeOf(processor).conversion?.outlets ?? {}, relationship) ?? relationship;
  }

  private typeOf(id: string): ProcessorType | undefined {
    return this.catalogue.processors.find(({ type }) => type === this.around.draft.flow.processors[id]?.type);
  }

  private note({ id, relationships }: Exit, fate: Fate): void {
    const fates = this.fates.get(id) ?? new Map<string, Fate>();
    const weight = (it: Fate | undefined): number => (it ? FATES.indexOf(it) : -1);
    for (const name of relationships) if (weight(fate) > weight(fates.get(name))) fates.set(name, fate);
    this.fates.set(id, fates);
  }

  private connect(exit: Exit, to: string, link?: Link, input?: string): void {
    if (exit.relationships.length === 0) return;
    this.around.spend(100);
    const key = connectionQueue({ from: exit.id, to });
    const connection = this.connections.get(key) ?? { from: exit.id, to, relationships: [], input };
    connection.relationships = [...new Set([...connection.relationships, ...exit.relationships])];
    // Zero means no limit in NiFi.
    if (link && link.limit > 0 && link.limit !== DEFAULT_QUEUE_LIMIT) connection.limit = link.limit;
    const bytes = link && parseSize(link.limitBytes);
    if (bytes && bytes !== parseSize(DEFAULT_QUEUE_BYTES)) connection.limitBytes = link.limitBytes;
    this.connections.set(key, connection);
    this.note(exit, 'connected');
  }

  /** Where the records of an outlet leave. Its steps are added only if they are `wanted`. */
  private exitOf(processor: Processor, outlet: Exclude<Outlet, typeof ITS_INPUT>, wanted: boolean): Exit {
    const { id } = this.placeOf(processor);
    if (typeof outlet === 'string' || Array.isArray(outlet)) return { id, relationships: [outlet].flat() };
    let exit = { id, relationships: [outlet.from ?? 'success'].flat() };
    for (const step of wanted ? outlet.through : []) {
      const next = this.stepIds.get(step) ?? this.addStep(processor, step);
      this.connect(exit, next);
      exit = { id: next, relationships: [step === outlet.through.at(-1) ? (outlet.by ?? 'success') : 'success'] };
    }
    return exit;
  }

  /** Where the records for a processor go first. */
  private entryOf(processor: Processor): string {
    const { id, conversion } = this.placeOf(processor);
    return (conversion?.before ?? []).reduceRight((next, step) => {
      const added = this.stepIds.get(step) ?? this.addStep(processor, step);
      this.connect({ id: added, relationships: ['success'] }, next);
      return added;
    }, id);
  }

  private addStep(processor: Processor, step: AddedStep): string {
    const { draft } = this.around;
    const id = draft.addProcessor({ type: step.type, name: step.name, config: settingsOf(step) });
    this.stepIds.set(step, id);
    this.addedIds.add(id);
    this.added.set(processor, [...(this.added.get(processor) ?? []), id]);
    draft.report('converted', processor.name, `"${step.name}" (${step.type}) was added to do part of its work.`);
    return id;
  }

  /** Also the places to which the processors that are reached send their input. */
  private arrivals(processor: Processor, relationship: string): Arrival[] {
    const { graph } = this.around;
    const found = new Map(graph.arrivals(processor, relationship).map((arrival) => [arrival.to, arrival]));
    for (const to of found.keys()) {
      for (const name of graph.connected(to).filter((it) => this.outletOf(to, it) === ITS_INPUT)) {
        for (const arrival of graph.arrivals(to, name)) if (!found.has(arrival.to)) found.set(arrival.to, arrival);
      }
    }
    return [...found.values()];
  }

  private wire(processor: Processor): void {
    const { graph, draft } = this.around;
    const differs = (message: string): void => draft.report('differs', processor.name, message);
    const { id, conversion } = this.placeOf(processor);
    const type = this.typeOf(id);
    const known =
      type && new Set(relationshipsOf(type, draft.flow.processors[id]?.config ?? {}).map(({ name }) => name));
    const connected = graph.connected(processor);
    this.note({ id, relationships: conversion?.discard ?? [] }, 'dropped');
    for (const name of new Set([...connected, ...processor.autoTerminated])) {
      const outlet = this.outletOf(processor, name);
      const all = connected.includes(name) ? this.arrivals(processor, name) : [];
      if (outlet === ITS_INPUT) {
        if (all.length > 0) differs(`What went to "${name}" now goes there from the processor before it.`);
        continue;
      }
      const exit = this.exitOf(processor, outlet, all.length > 0);
      if (exit.id === id && known) exit.relationships = exit.relationships.filter((it) => known.has(it));
      if (exit.relationships.length === 0 && all.length > 0)
        differs(`Nothing leaves by "${name}", so its connection is gone.`);
      // A record that fails for its own sake would go round for ever.
      const isRetry = ({ to }: Arrival): boolean =>
        to === processor && !!conversion && exit.relationships.includes('failure');
      if (all.some(isRetry)) differs('Its failures are held for you to retry, and do not loop back.');
      for (const { to, link } of all.filter((arrival) => !isRetry(arrival)))
        this.connect(exit, this.entryOf(to), link, this.placeOf(to).conversion?.inputFrom?.(processor, name));
      this.note(exit, connected.includes(name) ? 'kept' : 'dropped');
    }
  }

  /** Decides about the relationships that have no connection. */
  private settle(id: string, processor: FlowProcessor): void {
    const type = this.typeOf(id);
    const fates = this.fates.get(id) ?? new Map<string, Fate>();
    const names = type ? relationshipsOf(type, processor.config).map(({ name }) => name) : [...fates.keys()];
    processor.discard = names.filter((name) => {
      const fate = fates.get(name);
      if (type && mayStayOpen(type, name)) return name === 'failure' && fate === 'dropped';
      const isDropped = fate === 'dropped' || (fate === undefined && this.addedIds.has(id));
      if (type && !isDropped && fate !== 'connected') {
        const was = fate ? 'ended in a queue that nothing took from' : 'leads nowhere';
        this.around.draft.report('manual', processor.name ?? id, `"${name}" ${was}. Connect it, or discard it.`);
      }
      return isDropped;
    });
  }
}
