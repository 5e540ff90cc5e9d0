import {
  type Catalogue,
  carriedBy,
  type Flow,
  type FlowProcessor,
  type ProcessorType,
  relationshipsOf,
  type ServiceType,
} from '@millrace/flow';
import { api } from '../api/client.ts';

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

export function serviceType(type: string | undefined): ServiceType | undefined {
  return loaded.services.find((known) => known.type === type);
}

/** What people call a processor: its name, else its id. */
export function processorName(flow: Flow | undefined, id: string): string {
  return flow?.processors[id]?.name ?? id;
}

export function relationshipNames({ type, config }: FlowProcessor): string[] {
  const known = processorType(type);
  return known ? relationshipsOf(known, config).map(({ name }) => name) : [];
}

/** Each processor's ports: its relationships, and any others that its connections still name. */
export function portsOf(flow: Flow): Map<string, string[]> {
  const ports = new Map(Object.entries(flow.processors).map(([id, processor]) => [id, relationshipNames(processor)]));
  for (const connection of flow.connections) {
    const names = ports.get(connection.from);
    for (const name of carriedBy(connection)) if (names && !names.includes(name)) names.push(name);
  }
  return ports;
}
