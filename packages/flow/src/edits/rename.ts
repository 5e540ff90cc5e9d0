import type { JsonObject } from '@millrace/records';
import type { Catalogue } from '../catalogue.ts';
import type { Flow } from '../schema.ts';
import { mapLeaves, mapParts, settingsOf } from '../setting-schema.ts';
import { freeName } from './entries.ts';
import { withLayout } from './layout.ts';

export type Section = 'processors' | 'services' | 'groups' | 'notes';

export function sectionOf(flow: Flow, section: Section): Record<string, unknown> {
  return (section === 'groups' || section === 'notes' ? flow.layout?.[section] : flow[section]) ?? {};
}

/** Gives a new id, free in both flows, to each item of `flow` that `clashes`. What refers to it follows. */
export function avoidIds(
  flow: Flow,
  other: Flow,
  catalogue: Catalogue,
  clashes: (section: Section, id: string) => boolean,
): Flow {
  const renamer = (section: Section): ((id: string) => string) => {
    const ids = Object.keys(sectionOf(flow, section));
    const taken = [...ids, ...Object.keys(sectionOf(other, section))];
    const renamed = new Map<string, string>();
    for (const id of ids) {
      if (Object.hasOwn(sectionOf(other, section), id) && clashes(section, id))
        renamed.set(id, freeName(id, [...taken, ...renamed.values()]));
    }
    return (id) => renamed.get(id) ?? id;
  };
  const rekeyed = <Item>(
    items: Record<string, Item> | undefined,
    rename: (id: string) => string,
    change = (item: Item) => item,
  ): Record<string, Item> =>
    Object.fromEntries(Object.entries(items ?? {}).map(([id, item]) => [rename(id), change(item)]));
  const processorId = renamer('processors');
  const serviceId = renamer('services');
  const { services, processors } = mapParts(flow, catalogue, (part) => {
    const config = mapLeaves(settingsOf(part), ({ value, schema }) =>
      typeof value === 'string' && schema.hint('widget') === 'service' ? serviceId(value) : value,
    );
    return { ...part.item, config: config as JsonObject };
  });
  const renamed = {
    ...flow,
    services: rekeyed(services, serviceId),
    processors: rekeyed(processors, processorId),
    connections: flow.connections.map((connection) => ({
      ...connection,
      from: processorId(connection.from),
      to: processorId(connection.to),
    })),
  };
  return withLayout(renamed, {
    positions: rekeyed(flow.layout?.positions, processorId),
    groups: rekeyed(flow.layout?.groups, renamer('groups'), (group) => ({
      ...group,
      processors: group.processors.map(processorId),
    })),
    notes: rekeyed(flow.layout?.notes, renamer('notes')),
  });
}
