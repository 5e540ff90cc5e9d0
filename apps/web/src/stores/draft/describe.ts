import { connectionQueue, diffFlows, type Flow, type FlowChange, own, SettingSchema } from '@millrace/flow';
import { formatList } from '../../ui/index.ts';
import { processorName, processorType, serviceType } from '../catalogue.ts';
import { queueName } from '../queue-name.ts';

const NAMES_IN_SUMMARY = 2;

/** Both versions as one flow, so that what was removed can still be drawn and named. */
export function union(before: Flow, after: Flow, changes: FlowChange[]): Flow {
  const gone = new Set(changes.filter(({ kind }) => kind === 'removed').map(({ id }) => id));
  const removedLinks = before.connections.filter((link) => gone.has(connectionQueue(link)));
  const hasRemoved = Object.keys(before.processors).some((id) => !own(after.processors, id));
  return {
    ...after,
    processors: { ...before.processors, ...after.processors },
    services: { ...before.services, ...after.services },
    connections: [...after.connections, ...removedLinks],
    layout: {
      // A removed processor's place may have been taken by another.
      positions: hasRemoved ? undefined : after.layout?.positions,
      groups: { ...before.layout?.groups, ...after.layout?.groups },
    },
  };
}

export function describe(
  flow: Flow,
  { section, id }: FlowChange,
): { name: string; what: string; schema?: SettingSchema } {
  if (section === 'processors' || section === 'services') {
    const { name = id, type = '' } = own(flow[section], id) ?? {};
    const schema = SettingSchema.of((section === 'services' ? serviceType : processorType)(type)?.config);
    return { name: section === 'services' ? name : processorName(flow, id), what: type, schema };
  }
  if (section === 'connections') return { name: queueName(flow, id), what: 'Connection' };
  if (section === 'groups') return { name: flow.layout?.groups?.[id]?.name ?? id, what: 'Group' };
  if (section === 'parameters') return { name: id, what: 'Parameter' };
  return { name: section === 'notes' ? 'Note' : 'Flow', what: '' };
}

/** A version's message, such as "Changed Find town; added Mark as lent". */
export function summarise(before: Flow, after: Flow): string {
  const all = diffFlows(before, after);
  if (all.length === 0) return 'Rearranged the canvas';
  const both = union(before, after, all);
  // Connections mostly come and go with their processors.
  const others = all.filter(({ section }) => section !== 'connections');
  const nameOf = (change: FlowChange): string =>
    ({ flow: "the flow's settings", notes: 'a note' })[change.section as string] ?? describe(both, change).name;
  const clauses = (['changed', 'added', 'removed'] as const).flatMap((kind) => {
    const names = (others.length > 0 ? others : all).filter((change) => change.kind === kind).map(nameOf);
    const rest = names.splice(NAMES_IN_SUMMARY).length;
    return names.length > 0 ? `${kind} ${formatList(rest > 0 ? [...names, `${rest} more`] : names)}` : [];
  });
  return clauses.join('; ').replace(/^./, (first) => first.toUpperCase());
}
