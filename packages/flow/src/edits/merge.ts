import type { Catalogue } from '../catalogue.ts';
import { isJsonObject, own } from '../objects.ts';
import { parameterUses } from '../parameters.ts';
import { serviceUses } from '../parts.ts';
import { type Box, NODE_WIDTH, nodeHeight, overlap, ROW } from '../placement.ts';
import type { Connection, Flow } from '../schema.ts';
import { filtered, sameData, unlessEmpty } from './entries.ts';
import { type Position, placeProcessors } from './layout.ts';
import { chainInsertions, isSameStep } from './merge-insertions.ts';
import { byQueue, type Side, type Versions, WiringMerge } from './merge-wiring.ts';
import { withSecretsInline } from './own-secrets.ts';
import { keepProcessors, mapAfter, updateProcessor } from './processors.ts';
import { avoidIds, avoidNames, sectionOf } from './rename.ts';

export type { Wiring } from './merge-wiring.ts';

/** A place that two people changed in different ways. An undefined side removed it. */
export interface Clash {
  /**
   * As in the flow file, but connections go by their queue's id. Under `wiring` and a queue or processor, it is about
   * the graph around that, and each side is a `Wiring`.
   */
  path: string[];
  mine: unknown;
  theirs: unknown;
}

type Keyed = Record<string, unknown>;
type Choose = (clash: Clash) => Side;

/** The flow with no list whose order means nothing, and no section missing. */
function keyed(flow: Flow): Keyed {
  const { positions = {}, groups = {}, notes = {} } = flow.layout ?? {};
  return { ...flow, connections: Object.fromEntries(byQueue(flow)), layout: { positions, groups, notes } };
}

function keysOf(...sides: Keyed[]): string[] {
  return [...new Set(sides.flatMap(Object.keys))];
}

/** What differs: a path for each processor, service, parameter, queue, group and note, and one for all moves. */
export function changedParts(before: Flow, after: Flow): string[][] {
  const differences = (a: unknown, b: unknown, path: string[]): string[][] => {
    if (a === b) return [];
    const isSection = path.length < 2 || (path.length === 2 && path[0] === 'layout' && path[1] !== 'positions');
    if (!(isSection && isJsonObject(a) && isJsonObject(b))) return sameData(a, b) ? [] : [path];
    return keysOf(a, b).flatMap((key) => differences(own(a, key), own(b, key), [...path, key]));
  };
  return before === after ? [] : differences(keyed(before), keyed(after), []);
}

/** Whether the parts of these two cannot be mixed: the settings of two types, or two values of a secret. */
function isWhole([section, , key]: string[], mine: Keyed, theirs: Keyed): boolean {
  if (section === 'parameters') return key === 'stored';
  return (section === 'processors' || section === 'services') && key === undefined && mine.type !== theirs.type;
}

function mergeData(was: unknown, mine: unknown, theirs: unknown, path: string[], choose: Choose): unknown {
  if (sameData(was, mine) || sameData(mine, theirs)) return theirs;
  if (sameData(was, theirs)) return mine;
  if (path[0] === 'layout' && path[1] === 'positions' && path.length === 3) return mine ?? theirs;
  if (!(isJsonObject(mine) && isJsonObject(theirs)) || (path.length > 1 && isWhole(path, mine, theirs)))
    return choose({ path, mine, theirs }) === 'mine' ? mine : theirs;
  const entries = keysOf(theirs, mine).map((key) => [
    key,
    mergeData(isJsonObject(was) ? own(was, key) : undefined, own(mine, key), own(theirs, key), [...path, key], choose),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Takes back the services and parameters that one side removed with their last use, where a use has stayed. */
function withWhatItNeeds(flow: Flow, { mine, theirs }: Versions, catalogue: Catalogue): Flow {
  const used = new Set(serviceUses(flow, catalogue).map(({ service }) => service));
  const lacking = <Item>(section: Record<string, Item>, all: Record<string, Item>, needed: Set<string>) =>
    filtered(all, (id) => needed.has(id) && !Object.hasOwn(section, id));
  const services = { ...flow.services, ...lacking(flow.services, { ...mine.services, ...theirs.services }, used) };
  const mentioned = new Set(parameterUses({ ...flow, services }).map(({ name }) => name));
  const parameters = lacking(flow.parameters, { ...mine.parameters, ...theirs.parameters }, mentioned);
  return { ...flow, services, parameters: { ...flow.parameters, ...parameters } };
}

/** What a processor waits for, as a set. A side that removed the awaited processor has no say on it. */
function mergedAfter(id: string, { base, mine, theirs }: Versions): string[] | undefined {
  const afterIn = ({ processors }: Flow): string[] => own(processors, id)?.after ?? [];
  const hasDropped = (side: Flow, awaited: string): boolean =>
    [id, awaited].every((it) => own(side.processors, it)) &&
    afterIn(base).includes(awaited) &&
    !afterIn(side).includes(awaited);
  const all = [...new Set([theirs, mine, base].flatMap(afterIn))];
  return unlessEmpty(all.filter((awaited) => !hasDropped(mine, awaited) && !hasDropped(theirs, awaited)));
}

/** Moves down what I placed where they have placed something else, so that no processor hides another. */
function uncovered(flow: Flow, { mine, theirs }: Versions): Flow {
  const placeIn = ({ layout }: Flow, id: string): Position | undefined => own(layout?.positions ?? {}, id);
  const boxAt = (place: Position): Box => ({ ...place, width: NODE_WIDTH, height: nodeHeight(3) });
  const places = new Map(Object.entries(flow.layout?.positions ?? {}));
  const onlyBy = (side: Flow, other: Flow): string[] =>
    [...places].flatMap(([id, it]) => (sameData(it, placeIn(side, id)) && !sameData(it, placeIn(other, id)) ? id : []));
  const covers = (place: Position, ids: string[]): boolean =>
    ids.some((id) => overlap(boxAt(place), boxAt(places.get(id) as Position)));
  const ofTheirs = onlyBy(theirs, mine);
  for (const id of onlyBy(mine, theirs)) {
    let place = places.get(id) as Position;
    if (!covers(place, ofTheirs)) continue;
    const others = [...places.keys()].filter((it) => it !== id);
    while (covers(place, others)) place = { ...place, y: place.y + ROW };
    places.set(id, place);
  }
  return placeProcessors(flow, places);
}

function mergeInlined(base: Flow, given: Flow, theirs: Flow, catalogue: Catalogue, choose: Choose): Flow {
  // Two new things that happen to share an id are both kept.
  const apart = avoidIds(given, theirs, catalogue, (section, id, flow) => {
    if (Object.hasOwn(sectionOf(base, section), id)) return false;
    if (section === 'processors') return !isSameStep(id, flow, theirs);
    return !sameData(sectionOf(flow, section)[id], sectionOf(theirs, section)[id]);
  });
  const named = <Item extends { name?: string | undefined }>(of: (flow: Flow) => Record<string, Item>) => {
    const added = filtered(of(apart), (id) => !own(of(base), id) && !own(of(theirs), id));
    return { ...of(apart), ...avoidNames(added, of(theirs)) };
  };
  const mine = { ...apart, processors: named((it) => it.processors), services: named((it) => it.services) };
  const versions = chainInsertions({ base, mine, theirs });
  const { processors, connections } = new WiringMerge(versions, (where, sides) =>
    choose({ path: ['wiring', where], ...sides }),
  ).merge((queue, my, their) => mergeData(undefined, my, their, ['connections', queue], choose) as Connection[]);

  // Which processors stay is settled, so a side that lacks one has no say in its settings or its place.
  const staying = new Set(processors);
  const completed = (flow: Flow, others: Flow[]): Keyed => {
    const all = [...others, flow];
    const gather = <Item>(of: (it: Flow) => Record<string, Item> | undefined): Record<string, Item> =>
      filtered(Object.fromEntries(all.flatMap((it) => Object.entries(of(it) ?? {}))), (id) => staying.has(id));
    const layout = { ...flow.layout, positions: gather((it) => it.layout?.positions) };
    return keyed({ ...flow, processors: gather((it) => mapAfter(it, () => []).processors), connections: [], layout });
  };
  const was = completed(base, []);
  const [my, their] = [completed(versions.mine, [base]), completed(versions.theirs, [base])];
  const ordered = processors.reduce(
    (flow, id) => updateProcessor(flow, id, { after: mergedAfter(id, versions) }),
    mergeData(was, my, their, [], choose) as Flow,
  );
  const merged = keepProcessors({ ...ordered, connections }, () => true);
  return uncovered(withWhatItNeeds(merged, versions, catalogue), { base, mine, theirs });
}

/**
 * Joins two people's edits of `base`, setting by setting. Steps that both put on one connection become a chain.
 * `choose` settles each clash, other than of positions.
 */
export function mergeFlows({ base, mine, theirs }: Versions, catalogue: Catalogue, choose: Choose): Flow {
  return withSecretsInline([theirs, mine, base], catalogue, (their, my, was) =>
    mergeInlined(was, my, their, catalogue, choose),
  );
}
