import { stringify } from '@millrace/records';
import { isJsonObject } from '../objects.ts';
import { type Connection, carriedBy, type Flow, type FlowProcessor, type Layout } from '../schema.ts';
import { flowPorts } from '../sub-flow.ts';

const LONGEST_INLINE_LIST = 100;

/** By code unit, so that the order is the same under every locale. */
const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

const sortedSet = (names: string[] = []): string[] => [...new Set(names)].sort(compare);

/** Sorted, so that what two git branches add lands in different places. */
function byId<Item>(items: Record<string, Item> = {}, spell: (item: Item) => object): Map<string, object> | undefined {
  const entries = Object.entries(items).sort(([a], [b]) => compare(a, b));
  return entries.length > 0 ? new Map(entries.map(([id, item]) => [id, spell(item)])) : undefined;
}

/** `config` is always there and last, so that adding any other key adds one line and moves no comma. */
function spellProcessor({ type, name, disabled, schedule, after, discard, config }: FlowProcessor): object {
  return {
    type,
    name,
    disabled: disabled || undefined,
    schedule: schedule && {
      every: schedule.every,
      cron: schedule.cron,
      timeZone: schedule.timeZone,
      after: schedule.after,
    },
    after: after?.length ? sortedSet(after) : undefined,
    discard: discard?.length ? sortedSet(discard) : undefined,
    config,
  };
}

function spellConnections(connections: Connection[]): object[] {
  return connections
    .map((connection) => ({ ...connection, carried: sortedSet(carriedBy(connection)) }))
    .sort((a, b) => compare(a.from, b.from) || compare(a.to, b.to) || compare(a.carried.join(), b.carried.join()))
    .map(({ from, to, carried, input, limit, limitBytes }) => ({
      from,
      to,
      relationships: carried.join() === 'success' ? undefined : carried,
      input,
      limit,
      limitBytes,
    }));
}

function spellLayout({ positions, groups, notes }: Layout = {}): object | undefined {
  const layout = {
    positions: byId(positions, ({ x, y }) => ({ x, y })),
    groups: byId(groups, ({ name, folded, processors }) => ({
      name,
      folded: folded || undefined,
      processors: sortedSet(processors),
    })),
    notes: byId(notes, ({ text, x, y, width, height }) => ({ text, x, y, width, height })),
  };
  return Object.values(layout).some(Boolean) ? layout : undefined;
}

/** A list or an object with a line for each item. */
export function block(brackets: '[]' | '{}', lines: string[], margin: string): string {
  const [open, close] = brackets;
  return lines.length > 0 ? `${open}\n${margin}  ${lines.join(`,\n${margin}  `)}\n${margin}${close}` : brackets;
}

/** A key per line: git cannot merge changes to lines that touch, and the braces keep neighbours apart. */
function write(data: unknown, margin: string): string {
  const inner = `${margin}  `;
  if (Array.isArray(data)) {
    const items = data.map((item) => write(item, inner));
    const inline = `[${items.join(', ')}]`;
    return inline.length <= LONGEST_INLINE_LIST && !inline.includes('\n') ? inline : block('[]', items, margin);
  }
  if (!(data instanceof Map || isJsonObject(data))) return stringify(data);
  const entries = [...(data instanceof Map ? data : Object.entries(data))].filter(([, item]) => item !== undefined);
  const lines = entries.map(([key, item]) => `${JSON.stringify(key)}: ${write(item, inner)}`);
  return block('{}', lines, margin);
}

/**
 * The text of a flow file. Equal flows give equal text; only inside settings is the order of keys the user's.
 * Text `withStored` is for the clipboard: pasted on the same engine, its secrets have their values.
 */
export function formatFlow(flow: Flow, { withStored = false } = {}): string {
  const file = {
    $schema: flow.$schema,
    millrace: flow.millrace,
    name: flow.name,
    description: flow.description || undefined,
    fileName: flow.fileName,
    keepContent: flow.keepContent,
    parameters: byId(flow.parameters, (parameter) => ({
      description: parameter.description || undefined,
      secret: parameter.secret || undefined,
      default: parameter.default,
      stored: withStored ? parameter.stored : undefined,
    })),
    services: byId(flow.services, spellProcessor),
    processors: byId(flow.processors, spellProcessor) ?? {},
    connections: spellConnections(flow.connections),
    layout: spellLayout(flow.layout),
  };
  return `${write(file, '')}\n`;
}

/** The text to download of the flow with this id. Other flows name a sub-flow by its file, so that name goes with it. */
export function exportedText(flow: Flow, id: string): string {
  const isSubFlow = Object.values(flowPorts(flow)).flat().length > 0;
  return formatFlow(isSubFlow ? { ...flow, fileName: `${id}.json` } : flow);
}
