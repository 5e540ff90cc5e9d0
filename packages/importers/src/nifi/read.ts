import { MAX_CONNECTIONS, MAX_PARTS, type Point, withoutBom } from '@millrace/flow';
import { ImportRefusal, MAX_IMPORT_BYTES } from '../importer.ts';
import {
  bareComponent,
  bareProcessor,
  type Component,
  type Group,
  type Link,
  type NifiFlow,
  OUTSIDE_SERVICE,
  type ParameterContext,
  type Processor,
  type Property,
} from './model.ts';
import { described } from './properties.ts';
import { childOf, jsonTree, type Tree, textOf, xmlTree } from './tree.ts';

const JUNCTIONS = { funnels: 'Funnel', inputPorts: 'InputPort', outputPorts: 'OutputPort' } as const;
const MAX_COORDINATE = 1e7;
const HOW_TO_EXPORT = 'In NiFi, right-click a process group and choose "Download flow definition".';

const damaged = (what: string): ImportRefusal => new ImportRefusal('damaged_export', `${what}. Export it again.`);

const idOf = (tree: Tree | undefined): string | undefined => textOf(tree, 'identifier') ?? textOf(tree, 'id');

const textsOf = (tree: Tree, name: string): string[] => tree.all(name).flatMap(({ value }) => value || []);

function numberOf(tree: Tree | undefined, name: string): number {
  return Math.max(-MAX_COORDINATE, Math.min(MAX_COORDINATE, Number(textOf(tree, name)) || 0));
}

function positionOf(tree: Tree): Point | undefined {
  const position = childOf(tree, 'position');
  return position && { x: numberOf(position, 'x'), y: numberOf(position, 'y') };
}

function propertiesOf(config: Tree, type: string): Property[] {
  const descriptors = new Map([...config.entries('propertyDescriptors'), ...config.entries('descriptors')]);
  return config.entries('properties').map(([key, given]) => {
    const about = (name: string): string | undefined => textOf(descriptors.get(key), name);
    const dynamic = about('dynamic');
    return described(type, {
      key,
      value: given?.value,
      displayName: about('displayName'),
      isDynamic: dynamic === undefined ? undefined : dynamic === 'true',
      isSensitive: about('sensitive') === 'true',
      isService: (about('identifiesControllerService') ?? 'false') !== 'false',
      defaultValue: about('defaultValue'),
    });
  });
}

/** A template keeps a processor's settings apart. */
const configOf = (tree: Tree): Tree => childOf(tree, 'config') ?? tree;

function componentOf(tree: Tree, group: Group, noun: string): Component {
  const [id, type] = [idOf(tree), textOf(tree, 'type')?.split('.').at(-1)?.trim()];
  if (!id || !type) throw damaged(`A ${noun} in "${group.name}" has no ${id ? 'type' : 'id'}`);
  const config = configOf(tree);
  return {
    ...bareComponent(id, type, textOf(tree, 'name')?.trim() || type, group),
    version: Number.parseInt(textOf(childOf(tree, 'bundle'), 'version') ?? '', 10) || 0,
    comments: textOf(config, 'comments') ?? '',
    properties: propertiesOf(config, type),
    annotationData: textOf(config, 'annotationData') ?? '',
  };
}

function processorOf(tree: Tree, group: Group): Processor {
  const config = configOf(tree);
  const relationshipsWith = (flag: string): string[] =>
    tree.all('relationships').flatMap((it) => (textOf(it, flag) === 'true' ? (textOf(it, 'name') ?? []) : []));
  const retried = [...textsOf(config, 'retriedRelationships'), ...relationshipsWith('retry')];
  return {
    ...componentOf(tree, group, 'processor'),
    position: positionOf(tree),
    isDisabled: (textOf(tree, 'scheduledState') ?? textOf(tree, 'state')) === 'DISABLED',
    isCron: textOf(config, 'schedulingStrategy') === 'CRON_DRIVEN',
    period: textOf(config, 'schedulingPeriod')?.trim() ?? '',
    autoTerminated: [...textsOf(config, 'autoTerminatedRelationships'), ...relationshipsWith('autoTerminate')],
    retries: retried.length > 0 ? numberOf(config, 'retryCount') : 0,
  };
}

function linkOf(tree: Tree, group: Group, find: (id: string, groupId: string | undefined) => string): Link {
  const end = (name: string): string => {
    const component = childOf(tree, name);
    // The ports of another NiFi count as the remote group that has them.
    const id = textOf(component, 'type')?.startsWith('REMOTE_') ? textOf(component, 'groupId') : idOf(component);
    if (!id) throw damaged(`A connection in "${group.name}" has no ${name}`);
    return find(id, textOf(component, 'groupId'));
  };
  return {
    from: end('source'),
    to: end('destination'),
    relationships: textsOf(tree, 'selectedRelationships'),
    limit: Math.floor(numberOf(tree, 'backPressureObjectThreshold')),
    limitBytes: textOf(tree, 'backPressureDataSizeThreshold') ?? '',
    expiration: textOf(tree, 'flowFileExpiration') ?? '',
    prioritizers: textsOf(tree, 'prioritizers').map((name) => name.replace(/^.*\./, '')),
  };
}

function remoteGroupOf(tree: Tree, group: Group): Processor {
  const value = textOf(tree, 'targetUris') ?? textOf(tree, 'targetUri');
  const component = bareComponent(idOf(tree) ?? '', 'RemoteProcessGroup', textOf(tree, 'name') || 'Remote NiFi', group);
  return bareProcessor({ ...component, properties: [{ key: 'URLs', value }] }, positionOf(tree));
}

type Parts = Pick<NifiFlow, 'processors' | 'junctions' | 'links' | 'services'>;

function addServices(holder: Tree, group: Group, { services }: Parts): void {
  for (const tree of holder.all('controllerServices')) {
    const service = componentOf(tree, group, 'service');
    for (const id of [service.id, ...textsOf(tree, 'instanceIdentifier')]) {
      group.services.set(id, service);
      services.set(services.has(id) ? `${id} ${services.size}` : id, service);
    }
  }
}

/** Gives each part an id of its own. In an export, the parts of a copied group may have the ids of the original's. */
class Ids {
  private readonly taken = new Set<string>();
  private readonly byGroup = new Map<Group, Map<string, string>>();

  add<Item extends { id: string; name: string; group: Group }>(part: Item): Item {
    const own = this.byGroup.get(part.group) ?? new Map<string, string>();
    if (own.has(part.id)) throw damaged(`"${part.name}" has the id of another part`);
    const id = this.taken.has(part.id) ? `${part.id} ${this.taken.size}` : part.id;
    this.taken.add(id);
    this.byGroup.set(part.group, own.set(part.id, id));
    return { ...part, id };
  }

  in(group: Group | undefined, id: string): string | undefined {
    return group && this.byGroup.get(group)?.get(id);
  }
}

function readGroup(tree: Tree, parent: Group | undefined, parts: Parts, ids: Ids): Group {
  const contents = childOf(tree, 'contents') ?? childOf(tree, 'snippet') ?? tree;
  const group: Group = {
    name: textOf(tree, 'name')?.trim() ?? '',
    comments: textOf(tree, 'comments') ?? textOf(tree, 'description') ?? '',
    position: positionOf(tree),
    parent,
    groups: [],
    labels: contents.all('labels').map((label) => ({
      ...(positionOf(label) ?? { x: 0, y: 0 }),
      text: textOf(label, 'label') ?? '',
      width: numberOf(label, 'width'),
      height: numberOf(label, 'height'),
    })),
    parameterContext: textOf(tree, 'parameterContextName'),
    variables: new Map(tree.entries('variables').map(([name, given]) => [name, given?.value ?? ''])),
    services: new Map(),
  };
  for (const item of contents.all('processors')) parts.processors.push(ids.add(processorOf(item, group)));
  for (const item of contents.all('remoteProcessGroups')) parts.processors.push(ids.add(remoteGroupOf(item, group)));
  for (const [list, type] of Object.entries(JUNCTIONS)) {
    for (const item of contents.all(list)) {
      const name = textOf(item, 'name') || type;
      parts.junctions.push(ids.add({ id: idOf(item) ?? '', type, name, position: positionOf(item), group }));
    }
  }
  addServices(contents, group, parts);
  const inner = contents.all('processGroups');
  group.groups = inner.map((it) => readGroup(it, group, parts, ids));
  const children = new Map(inner.map((it, at) => [idOf(it), group.groups[at]]));
  const find = (id: string, groupId: string | undefined): string =>
    ids.in(children.get(groupId ?? ''), id) ?? ids.in(group, id) ?? id;
  for (const item of contents.all('connections')) parts.links.push(linkOf(item, group, find));
  return group;
}

function contextsOf(top: Tree): Map<string, ParameterContext> {
  return new Map(
    top.entries('parameterContexts').map(([key, context]) => {
      const parameters = (context?.all('parameters') ?? []).map((parameter) => ({
        name: textOf(parameter, 'name') ?? '',
        value: textOf(parameter, 'value'),
        isSensitive: textOf(parameter, 'sensitive') === 'true',
        description: textOf(parameter, 'description'),
      }));
      return [
        textOf(context, 'name') ?? key,
        {
          parameters: new Map(parameters.map((parameter) => [parameter.name, parameter])),
          inherits: context ? textsOf(context, 'inheritedParameterContexts') : [],
        },
      ];
    }),
  );
}

function checkSize({ processors, junctions, links, services }: Parts, root: Group): void {
  const drawn = ({ groups, labels }: Group): number => groups.reduce((sum, it) => sum + drawn(it), 1 + labels.length);
  const counts = [processors.length, junctions.length, new Set(services.values()).size, drawn(root)];
  if (counts.every((count) => count <= MAX_PARTS) && links.length <= MAX_CONNECTIONS) return;
  const limits = `${MAX_PARTS} parts of a kind and ${MAX_CONNECTIONS} connections`;
  throw new ImportRefusal('too_large', `A flow has at most ${limits}. Export its process groups one by one.`);
}

/** Numbers the namesakes from the top down, so that the report can tell them apart. */
function numberNamesakes({ processors, services }: Parts): void {
  const ordered = processors.toSorted((a, b) => (a.position?.y ?? 0) - (b.position?.y ?? 0));
  const counts = new Map<string, number>();
  for (const component of [...ordered, ...new Set(services.values())]) {
    const count = (counts.get(component.name) ?? 0) + 1;
    counts.set(component.name, count);
    if (count > 1) component.name += ` (${count})`;
  }
}

/** The object that has the root group, and that group. */
function locate(text: string): { kind: NifiFlow['kind']; top: Tree; group: Tree } {
  if (text.startsWith('<')) {
    const template = childOf(xmlTree(text), 'template');
    if (template && childOf(template, 'snippet')) return { kind: 'NiFi template', top: template, group: template };
  } else if (/^[{[]|"flowContents"/.test(text)) {
    const file = jsonTree(text);
    // A registry, and NiFi's API, wrap the definition.
    const top = childOf(file, 'flowSnapshot') ?? childOf(file, 'versionedFlowSnapshot') ?? file;
    const group = childOf(top, 'flowContents') ?? childOf(top, 'rootGroup');
    if (group) return { kind: 'NiFi flow definition', top, group };
  }
  throw new ImportRefusal('not_nifi', `This is neither a NiFi flow definition nor a template. ${HOW_TO_EXPORT}`);
}

/** Throws an ImportRefusal. */
export function readExport(fileText: string): NifiFlow {
  if (fileText.length > MAX_IMPORT_BYTES) {
    throw new ImportRefusal('too_large', `It is over ${MAX_IMPORT_BYTES / 2 ** 20} MB. Export its groups one by one.`);
  }
  const text = withoutBom(fileText).trimStart();
  if (text === '') throw new ImportRefusal('empty_file', 'The file is empty.');
  if (/[\0\ufffd]/.test(text))
    throw new ImportRefusal('not_text', 'It is not UTF-8 text. Unpack it, or save it as UTF-8.');
  const { kind, top, group } = locate(text);
  const parts: Parts = { processors: [], junctions: [], links: [], services: new Map() };
  const root = readGroup(group, undefined, parts, new Ids());
  if (top !== group) addServices(top, root, parts);
  for (const [id, service] of top.entries('externalControllerServices')) {
    if (!parts.services.has(id))
      parts.services.set(id, bareComponent(id, OUTSIDE_SERVICE, textOf(service, 'name') ?? id, root));
  }
  checkSize(parts, root);
  if (parts.processors.length + parts.junctions.length === 0)
    throw new ImportRefusal('empty_export', `It has no processors. ${HOW_TO_EXPORT}`);
  numberNamesakes(parts);
  return { kind, root, ...parts, contexts: contextsOf(top) };
}
