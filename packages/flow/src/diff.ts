import { type Change, diffValues, type JsonObject, toValue } from '@millrace/records';
import { ownSecrets } from './edits/own-secrets.ts';
import { own } from './objects.ts';
import { fillText, parametersIn, referenceTo } from './parameters.ts';
import { mapLeaves, mapParts, settingsOf } from './parts.ts';
import { connectionQueue } from './queue-id.ts';
import { carriedBy, type Flow, type FlowProcessor } from './schema.ts';

/** One part of a flow that differs between two versions. */
export interface FlowChange {
  section: 'flow' | 'processors' | 'connections' | 'services' | 'parameters' | 'groups' | 'notes';
  /** For a connection, its queue's id. */
  id: string;
  kind: 'added' | 'removed' | 'changed';
  /** For a part that is added or removed, all that it has. */
  settings: Change[];
}

/** A part's settings, spelled so that equal meaning gives equal data. */
type Parts = Map<string, object>;

function sorted(names: string[] = []): string[] | undefined {
  return names.length > 0 ? [...new Set(names)].sort() : undefined;
}

function partsBy<Item>(items: Record<string, Item> = {}, spell: (item: Item) => object): Parts {
  return new Map(Object.entries(items).map(([id, item]) => [id, spell(item)]));
}

function spellProcessor({ type, name, disabled, schedule, after, discard, config }: FlowProcessor): object {
  return {
    type,
    name,
    disabled: disabled || undefined,
    schedule,
    after: sorted(after),
    discard: sorted(discard),
    config,
  };
}

/** All connections between two processors share a queue, so they are one part. */
function queuesOf({ connections }: Flow): Parts {
  const queues = new Map<
    string,
    { relationships?: string[]; inputs?: string[]; limit?: number; limitBytes?: string }
  >();
  for (const connection of connections) {
    const earlier = queues.get(connectionQueue(connection));
    queues.set(connectionQueue(connection), {
      relationships: sorted([...(earlier?.relationships ?? []), ...carriedBy(connection)]),
      inputs: sorted([...(earlier?.inputs ?? []), ...(connection.input === undefined ? [] : [connection.input])]),
      limit: earlier?.limit ?? connection.limit,
      limitBytes: earlier?.limitBytes ?? connection.limitBytes,
    });
  }
  return queues;
}

const SECTIONS: Record<FlowChange['section'], (flow: Flow) => Parts> = {
  flow: ({ name, description, keepContent }) =>
    new Map([['', { name, description: description || undefined, keepContent }]]),
  processors: ({ processors }) => partsBy(processors, spellProcessor),
  connections: queuesOf,
  services: ({ services }) => partsBy(services, spellProcessor),
  parameters: ({ parameters }) =>
    partsBy(parameters, ({ stored: _, ...item }) => ({ ...item, secret: item.secret || undefined })),
  groups: ({ layout }) => partsBy(layout?.groups, ({ name, processors }) => ({ name, processors: sorted(processors) })),
  notes: ({ layout }) => partsBy(layout?.notes, ({ text }) => ({ text })),
};

function settingChanges(before: object | undefined, after: object | undefined): Change[] {
  // An empty `config` on the missing side lists each setting by itself.
  const asValue = (part: object = {}): ReturnType<typeof toValue> =>
    toValue(Object.fromEntries(Object.entries({ config: {}, ...part }).filter(([, item]) => item !== undefined)));
  return diffValues(asValue(before), asValue(after));
}

/**
 * The flow with its secrets as a comparison shows them: `***` or a URI's server, and "replaced" where `before` has
 * another value. A setting's own secret is shown in that setting.
 */
function withSecretsShown(flow: Flow, before: Flow): Flow {
  const owned = ownSecrets(flow);
  const shown = (name: string): string => {
    const [is, was] = [flow, before].map(({ parameters }) => own(parameters, name)?.stored);
    const isReplaced = is && was && is.id !== was.id && is.address === was.address;
    return `${is?.address ?? '***'}${isReplaced ? '(replaced)' : ''}`;
  };
  const isInline = (name: string): boolean => owned.has(name) && flow.parameters[name]?.stored !== undefined;
  const inText = (text: string): string =>
    parametersIn(text).some(isInline) ? fillText(text, (it) => (isInline(it) ? shown(it) : referenceTo(it))) : text;
  const parameters = Object.entries(flow.parameters)
    .filter(([name]) => !isInline(name))
    .map(([name, it]) => [name, it.stored ? { ...it, value: shown(name) } : it]);
  const inlined = mapParts(flow, { processors: [], services: [] }, (part) => ({
    ...part.item,
    config: mapLeaves(settingsOf(part), ({ value }) =>
      typeof value === 'string' ? inText(value) : value,
    ) as JsonObject,
  }));
  return { ...inlined, parameters: Object.fromEntries(parameters) };
}

/** What differs in meaning or in words. Positions, sizes, folding and order are not changes. */
export function diffFlows(earlier: Flow, later: Flow): FlowChange[] {
  const [before, after] = [withSecretsShown(earlier, earlier), withSecretsShown(later, earlier)];
  return (Object.keys(SECTIONS) as FlowChange['section'][]).flatMap((section) => {
    const [was, is] = [SECTIONS[section](before), SECTIONS[section](after)];
    return [...new Set([...is.keys(), ...was.keys()])].flatMap((id) => {
      const settings = settingChanges(was.get(id), is.get(id));
      const kind: FlowChange['kind'] = !was.has(id) ? 'added' : !is.has(id) ? 'removed' : 'changed';
      return kind === 'changed' && settings.length === 0 ? [] : [{ section, id, kind, settings }];
    });
  });
}
