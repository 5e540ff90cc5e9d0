import type { Json, JsonObject } from '@millrace/records';
import type { Catalogue } from '../catalogue.ts';
import { own } from '../objects.ts';
import { renameInText } from '../parameters.ts';
import { type Leaf, mapLeaves, mapParts, settingsOf } from '../parts.ts';
import type { Place } from '../problem.ts';
import type { Flow, FlowProcessor, Schedule } from '../schema.ts';
import { freeName } from './entries.ts';
import { withLayout } from './layout.ts';
import { mapAfter } from './processors.ts';

/** Each before those that refer to it. */
const SECTIONS = ['parameters', 'services', 'processors', 'groups', 'notes'] as const;
export type Section = (typeof SECTIONS)[number];

export function sectionOf(flow: Flow, section: Section): Record<string, unknown> {
  return (section === 'groups' || section === 'notes' ? flow.layout?.[section] : flow[section]) ?? {};
}

/**
 * Gives a new id, free in both flows, to each item of `flow` that `clashes`. What refers to it follows, and may then
 * clash in turn, so `clashes` is given the flow as it is by then. A parameter also avoids the names that are `reserved`.
 */
export function avoidIds(
  flow: Flow,
  other: Flow,
  catalogue: Catalogue,
  clashes: (section: Section, id: string, flow: Flow) => boolean,
  reserved: readonly string[] = [],
): Flow {
  let apart = flow;
  for (const section of SECTIONS) {
    const others = new Set([...Object.keys(sectionOf(other, section)), ...(section === 'parameters' ? reserved : [])]);
    for (;;) {
      const ids = Object.keys(sectionOf(apart, section));
      const fresh = new Map<string, string>();
      for (const id of ids.filter((it) => others.has(it) && clashes(section, it, apart)))
        fresh.set(id, freeName(id, [...ids, ...others, ...fresh.values()], section === 'parameters' ? '_' : '-'));
      if (fresh.size === 0) break;
      const rename = (id: string): string => fresh.get(id) ?? id;
      apart =
        section === 'parameters'
          ? renameParameters(apart, catalogue, rename)
          : renamed(apart, catalogue, (it) => (it === section ? rename : (id) => id));
    }
  }
  return apart;
}

/** Numbers the names that one of the `others` has. */
export function avoidNames<Item extends { name?: string | undefined }>(
  items: Record<string, Item>,
  others: Record<string, Item>,
): Record<string, Item> {
  const taken = Object.values(others).map(({ name }) => name ?? '');
  const names = [...taken, ...Object.values(items).map(({ name }) => name ?? '')];
  const entries = Object.entries(items).map(([id, item]) => {
    if (!item.name || !taken.includes(item.name)) return [id, item];
    const name = freeName(item.name, names, ' ');
    names.push(name);
    return [id, { ...item, name }];
  });
  return Object.fromEntries(entries);
}

/** Has each `#{reference}` in the settings and schedules name another parameter. */
export function renameReferences(
  flow: Flow,
  catalogue: Catalogue,
  rename: (name: string, part: Place) => string,
): Flow {
  return mapParts(flow, catalogue, (part) => {
    const inText = (text: string): string => renameInText(text, (name) => rename(name, [part.section, part.id]));
    const inLeaves = (leaf: Leaf): Json =>
      mapLeaves(leaf, ({ value }) => (typeof value === 'string' ? inText(value) : value), inText);
    const settings = settingsOf(part);
    const { schedule } = part.item as FlowProcessor;
    return {
      ...part.item,
      config: inLeaves(settings) as JsonObject,
      ...(schedule && { schedule: inLeaves({ ...settings, value: schedule }) as Schedule }),
    };
  });
}

export function renameParameters(flow: Flow, catalogue: Catalogue, rename: (name: string) => string): Flow {
  const parameters = Object.entries(flow.parameters).map(([name, parameter]) => [rename(name), parameter] as const);
  if (parameters.every(([name, parameter]) => own(flow.parameters, name) === parameter)) return flow;
  return { ...renameReferences(flow, catalogue, rename), parameters: Object.fromEntries(parameters) };
}

/** Gives a processor another id, which must be free. */
export function renameProcessor(flow: Flow, from: string, to: string): Flow {
  return renamed(
    flow,
    { processors: [], services: [] },
    (section) => (id) => (section === 'processors' && id === from ? to : id),
  );
}

function renamed(flow: Flow, catalogue: Catalogue, renamer: (section: Section) => (id: string) => string): Flow {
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
  const changed = {
    ...flow,
    services: rekeyed(services, serviceId),
    processors: rekeyed(processors, processorId),
    connections: flow.connections.map((connection) => ({
      ...connection,
      from: processorId(connection.from),
      to: processorId(connection.to),
    })),
  };
  return withLayout(mapAfter(changed, processorId), {
    positions: rekeyed(flow.layout?.positions, processorId),
    groups: rekeyed(flow.layout?.groups, renamer('groups'), (group) => ({
      ...group,
      processors: group.processors.map(processorId),
    })),
    notes: rekeyed(flow.layout?.notes, renamer('notes')),
  });
}
