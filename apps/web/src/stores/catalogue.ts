import {
  type Catalogue,
  type Flow,
  type FlowProcessor,
  freeName,
  own,
  type ProcessorType,
  processorAt,
  relationshipsOf,
  type ServiceType,
  sameData,
  standsFor,
  stepType,
  subFlowFile,
} from '@millrace/flow';
import type { SubFlows } from '@millrace/flow/api';
import { api } from '../api/client.ts';
import { localId, useNesting } from './sub-flows/nesting.ts';

export const CATEGORIES: Record<ProcessorType['category'], string> = {
  source: 'Read',
  transform: 'Transform',
  lookup: 'Look up',
  route: 'Route',
  store: 'Store',
};

let loaded: Catalogue = { processors: [], services: [] };

/** No screen is shown before this has ended, so the functions below need not wait. */
export async function loadCatalogue(): Promise<void> {
  loaded = await api('catalogue');
}

export function catalogue(): Catalogue {
  return loaded;
}

/** Undefined for a type that this engine does not know. */
export function processorType(type: string | undefined): ProcessorType | undefined {
  return loaded.processors.find((known) => known.type === type);
}

/** By the file that a step names. */
const stepTypes = new Map<string, ProcessorType | undefined>();

/** Learns what a flow's steps are, and answers whether any has changed. */
export function registerSubFlows({ processors }: Flow, subFlows: SubFlows): boolean {
  let hasChanged = false;
  for (const [id, processor] of Object.entries(processors)) {
    const [file, general, inner] = [subFlowFile(processor), processorType(processor.type), own(subFlows, id)?.flow];
    if (file === undefined || !general) continue;
    const type = inner && stepType(general, inner);
    hasChanged ||= !sameData(type ?? null, stepTypes.get(file) ?? null);
    stepTypes.set(file, type);
  }
  return hasChanged;
}

/** As `processorType`, but a sub-flow's step has the relationships and parameters of its flow. */
export function typeOf(processor: FlowProcessor): ProcessorType | undefined {
  return stepTypes.get(subFlowFile(processor) ?? '') ?? processorType(processor.type);
}

export function serviceType(type: string | undefined): ServiceType | undefined {
  return loaded.services.find((known) => known.type === type);
}

/** What to call a type that this engine does not know. */
export function unknownTypeText(type: string): string {
  const original = standsFor(type);
  return original ? `Replace ${original}` : `Unknown type ${type}`;
}

/** What people call a processor: its name, else its id. */
export function processorName(flow: Flow | undefined, id: string): string {
  return (flow && processorAt(flow, useNesting.getState().subFlows, id)?.name) ?? id;
}

/** The same by the id that it has while it runs, which in an open sub-flow may be that of a processor outside. */
export function runningName(flow: Flow, id: string): string {
  const [{ within }, local] = [useNesting.getState(), localId(id)];
  if (!within || local !== undefined) return processorName(flow, local ?? id);
  return processorAt(within.rootFlow, within.rootSubFlows, id)?.name ?? id;
}

const relationships = new WeakMap<FlowProcessor, string[]>();

/** Remembered, because the canvas asks for every processor's at each frame of a drag. */
export function relationshipNames(processor: FlowProcessor): string[] {
  let names = relationships.get(processor);
  if (!names) {
    const type = typeOf(processor);
    names = type ? relationshipsOf(type, processor.config).map(({ name }) => name) : [];
    relationships.set(processor, names);
  }
  return names;
}

export function serviceName(flow: Flow, id: string): string {
  return flow.services[id]?.name ?? id;
}

/** `LookupRecord` as "Lookup record", `MongoDBLookupService` as "MongoDB lookup service", `cacheFor` as "Cache for". */
export function humanize(name: string): string {
  const words = name.replace(
    /([A-Za-z\d])([A-Z])(?=[a-z])/g,
    (_, end: string, start: string) => `${end} ${start.toLowerCase()}`,
  );
  const spelled = words.replace(/\b(http|html|url|uri|sql|mqtt|sftp)\b/gi, (initials) => initials.toUpperCase());
  return spelled.charAt(0).toUpperCase() + spelled.slice(1);
}

/** An id for a new processor or service of this type. */
export function idFor(type: string, taken: object): string {
  return freeName(humanize(type).toLowerCase().replaceAll(' ', '-'), Object.keys(taken));
}

export function nameFor(type: string, siblings: Record<string, { name?: string }>): string {
  return freeName(
    humanize(type),
    Object.values(siblings).map(({ name }) => name ?? ''),
    ' ',
  );
}
