import { type Catalogue, carriedBy, type Flow, own, parseDuration, relationshipsOf } from '@millrace/flow';
import { ImportDraft } from '../draft.ts';
import { type Imported, type Importer, ImportRefusal } from '../importer.ts';
import { serviceConverters } from './converters/index.ts';
import { Graph } from './graph.ts';
import { type GroupContents, layoutOf, type Tile } from './layout.ts';
import type { Component, Group, NifiFlow, Processor } from './model.ts';
import type { Surroundings } from './part.ts';
import { addProcessor, addService, type Placed } from './parts.ts';
import { notCarriedOver } from './properties.ts';
import { readExport } from './read.ts';
import { References } from './references.ts';
import { Wiring } from './wiring.ts';

/** Funnels that join all to all, or a large service that all use, make far more of an export than it holds. */
const MAX_WORK = 10_000_000;

function surroundingsOf(nifi: NifiFlow, draft: ImportDraft): Surroundings {
  let work = 0;
  const spend = (steps: number): void => {
    work += steps;
    if (work > MAX_WORK)
      throw new ImportRefusal('too_large', 'It is too intricate for one flow. Export its process groups one by one.');
  };
  const ids = new Map<Component, string>();
  const around: Surroundings = {
    nifi,
    draft,
    graph: new Graph(nifi, spend),
    references: new References(nifi, draft),
    folded: new Map(),
    kept: new Set(),
    secrets: new Map(),
    lookups: ids,
    spend,
    lookupService(service, user) {
      const id = ids.get(service) ?? addService(service, user, around);
      ids.set(service, id);
      return id;
    },
  };
  return around;
}

/** Says what became of the services, connections, funnels and ports. */
function reportOnRest(around: Surroundings): void {
  const { nifi, graph, draft, folded, kept, lookups } = around;
  const [anyProcessor] = graph.processors;
  const services = [...new Set(nifi.services.values())];
  for (const service of services) {
    if (anyProcessor && own(serviceConverters, service.type)) around.lookupService(service, anyProcessor);
  }
  for (const service of services.filter((it) => !lookups.has(it))) {
    const left = notCarriedOver(folded.get(service) ?? []);
    if (left) draft.report('differs', service.name, left);
    const fate = folded.has(service)
      ? 'Folded into the settings of processors.'
      : kept.has(service)
        ? 'Kept in the settings of placeholders.'
        : 'Left out, since nothing here uses it.';
    if (!left) draft.report('converted', service.name, fate);
  }
  for (const { name } of graph.dissolved) draft.report('converted', name, 'Dissolved into direct connections.');
  const names = new Map([...graph.processors, ...graph.dissolved].map(({ id, name }) => [id, name]));
  for (const { from, to, expiration, prioritizers } of nifi.links) {
    const subject = names.get(to) ?? names.get(from) ?? to;
    if (!names.has(from) || !names.has(to))
      draft.report('manual', subject, 'It has a connection whose other end is not in the export.');
    if (parseDuration(expiration)) draft.report('differs', subject, 'Records in its queue do not expire.');
    if (prioritizers.some((name) => !name.startsWith('FirstInFirstOut'))) {
      draft.report('differs', subject, 'Its queue has no priorities: records keep their order.');
    }
  }
}

function contentsByGroup(
  placed: Map<Processor, Placed>,
  wiring: Wiring,
  { nifi, draft }: Surroundings,
  catalogue: Catalogue,
): (group: Group) => GroupContents {
  const ports = portCounts(draft.flow, catalogue);
  const contents = new Map<Group, GroupContents>();
  const contentsOf = (group: Group): GroupContents => {
    // The outermost group's comments are the flow's description.
    const comments = group.parent && group.comments.trim() ? [`${group.name}: ${group.comments.trim()}`] : [];
    return contents.get(group) ?? (contents.set(group, { tiles: [], comments }).get(group) as GroupContents);
  };
  const tile = (id: string): Tile => ({ id, ports: ports.get(id)?.size ?? 1, position: undefined, added: [] });
  for (const [processor, { id }] of placed) {
    const added = wiring.added.get(processor)?.map(tile) ?? [];
    contentsOf(processor.group).tiles.push({ ...tile(id), position: processor.position, added });
  }
  for (const { name, comments, group } of [...placed.keys(), ...new Set(nifi.services.values())]) {
    if (comments.trim()) contentsOf(group).comments.push(`${name}: ${comments.trim()}`);
  }
  return contentsOf;
}

function portCounts({ processors, connections }: Flow, catalogue: Catalogue): Map<string, Set<string>> {
  const ports = new Map<string, Set<string>>();
  for (const [id, { type: name, config, discard = [] }] of Object.entries(processors)) {
    const type = catalogue.processors.find((known) => known.type === name);
    ports.set(id, new Set(type ? relationshipsOf(type, config).map((it) => it.name) : discard));
  }
  for (const connection of connections) for (const name of carriedBy(connection)) ports.get(connection.from)?.add(name);
  return ports;
}

function convert(text: string, catalogue: Catalogue, fallbackName: string): Imported {
  const nifi = readExport(text);
  const draft = new ImportDraft('nifi', nifi.kind, nifi.root.name || fallbackName);
  draft.flow.description = nifi.root.comments.trim();
  const around = surroundingsOf(nifi, draft);
  // From the top down, so that the numbers in the ids of namesakes follow the canvas.
  const ordered = around.graph.processors.toSorted((a, b) => (a.position?.y ?? 0) - (b.position?.y ?? 0));
  const placed = new Map(ordered.map((processor) => [processor, addProcessor(processor, around, catalogue)]));
  const wiring = new Wiring(placed, around, catalogue);
  reportOnRest(around);
  around.references.declareRest();
  draft.flow.layout = layoutOf(nifi.root, contentsByGroup(placed, wiring, around, catalogue));
  return draft.finish(catalogue);
}

export const nifiImporter: Importer = {
  // No other kind of flow is XML.
  recognises: (text) => /^\s*<|"(flowContents|rootGroup|externalControllerServices)"\s*:/.test(text),
  convert,
};
