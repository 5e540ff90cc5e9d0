import path from 'node:path';
import type { Deployment } from './deployment.ts';

/** The collections, tables and files that a processor, or a service of its, writes or looks in. */
function placesOf(deployment: Deployment, id: string): string[] {
  const { flow, registry, folder } = deployment;
  const context = { resolvePath: (relative: string): string => path.resolve(folder, relative) };
  const services = deployment
    .servicesOf(id)
    .map((name) => [registry.services.get(flow.services[name]?.type ?? ''), flow.services[name]] as const);
  return [[deployment.definition(id), deployment.processor(id)] as const, ...services]
    .flatMap(([definition, item]) => definition?.place?.(definition.config.parse(item?.config), context) ?? [])
    .concat(deployment.traits(id).file ?? []);
}

/**
 * By source, the processors that must finish before it fires: those in its `after`, and those of other branches that
 * write what its own branch looks up.
 */
export function firingOrder(deployment: Deployment): Map<string, string[]> {
  const { graph } = deployment;
  const sources = deployment.sources();
  const order = new Map(
    sources.map((source) => [
      source,
      (deployment.processor(source).after ?? []).filter((id) => deployment.enabled().includes(id)),
    ]),
  );
  const valid =
    sources.length > 1
      ? deployment.enabled().filter((id) => !deployment.problemOf(id) && !deployment.isSource(id))
      : [];
  const places = new Map(valid.map((id) => [id, placesOf(deployment, id)]));
  const waitsFor = (source: string, id: string): boolean => {
    const later = new Set(graph.downstream(source));
    for (const from of later)
      for (const [other, awaited] of order)
        if (awaited.includes(from)) for (const next of graph.downstream(other)) later.add(next);
    return later.has(id);
  };
  for (const writer of valid.filter(
    (id) => deployment.writes(id) && deployment.upstreamWith(id, 'isEndless').length === 0,
  )) {
    const readers = valid.filter(
      (id) => !deployment.writes(id) && places.get(id)?.some((place) => places.get(writer)?.includes(place)),
    );
    for (const source of sources.filter((id) => readers.some((reader) => graph.downstream(id).has(reader)))) {
      // A source that listens must not keep its senders out.
      if (!deployment.traits(source).isEndless && !waitsFor(source, writer)) order.get(source)?.push(writer);
    }
  }
  return order;
}
