import { type Flow, fillText, own, type ProcessorType, parameterText, SettingSchema } from '@millrace/flow';
import type { ConnectedPart, ServiceCheck, TableListing } from '@millrace/flow/api';
import { type JsonObject, stringify } from '@millrace/records';
import { queryOptions } from '@tanstack/react-query';
import { api } from '../../../api/client.ts';
import { queryClient } from '../../../api/queries.ts';
import { processorType, serviceType } from '../../../stores/catalogue.ts';
import { sendSecrets } from '../../../stores/draft/secrets.ts';
import { runningFlow, runningId, useNesting } from '../../../stores/sub-flows/nesting.ts';
import { useWorkspace } from '../../../stores/workspace.ts';

/** A processor or a service. */
export type Part = Pick<ConnectedPart, 'section' | 'id'>;

interface Connection extends NonNullable<ProcessorType['connection']> {
  config: JsonObject;
  schema: SettingSchema;
}

const TABLES_FRESH_MS = 5000;

/** What a part's type declares of its connection, if it makes one under its settings. */
export function connectionOf(flow: Flow, { section, id }: Part): Connection | undefined {
  const { type, config = {} } = own<{ type: string; config: JsonObject }>(flow[section], id) ?? {};
  const described = section === 'services' ? serviceType(type) : processorType(type);
  if (!described?.connection) return undefined;
  const { when } = described.connection;
  if (when) {
    const text = withDefaults(String(config[when.setting] ?? ''), flow)
      .trim()
      .toLowerCase();
    if (!when.startsWith.some((start) => text.startsWith(start))) return undefined;
  }
  return { ...described.connection, config, schema: SettingSchema.of(described.config) };
}

/** The settings that say which server it is, and not what to use there. */
export function serverSettings({ settings, schema }: Connection): string[] {
  return settings.filter((name) => !schema.at(name).hint('suggests'));
}

/** In a sub-flow it is asked as the flow around it would run it, with the parameters that are passed. */
function requestFor(flow: string, part: Part, draft: Flow | undefined): { flow: string; body: ConnectedPart } {
  const { flowId, within } = useNesting.getState();
  if (!within || flow !== flowId || !draft) return { flow, body: { ...part, flow: draft } };
  return {
    flow: within.root,
    body: { ...part, id: runningId(part.id), flow: within.rootFlow, drafts: { [flow]: draft } },
  };
}

/** Tests a part as it is in `draft`, or else as saved. The answer is kept for a minute. */
export function testQuery(flow: string, part: Part, draft?: Flow) {
  const { settings = [], config = {} } = (draft && connectionOf(draft, part)) ?? {};
  return queryOptions<ServiceCheck>({
    queryKey: [
      'testConnection',
      runningFlow(flow),
      runningId(part.id),
      flow,
      part,
      stringify([settings.map((name) => config[name] ?? null), draft?.parameters ?? null]),
    ],
    queryFn: ({ signal }) => api('testConnection', { ...requestFor(flow, part, draft), signal }),
    staleTime: 60_000,
  });
}

/** The tables that a part of the draft can reach. There are none while it cannot connect: its test says why. */
export async function fetchTables(part: Part, columnsOf: string[] = []): Promise<TableListing[]> {
  const { flowId: flow, draft } = useWorkspace.getState();
  const connection = connectionOf(draft, part);
  if (!connection?.hasTables) return [];
  const server = serverSettings(connection).map((name) => connection.config[name] ?? null);
  const request = requestFor(flow, part, draft);
  const queryKey = [
    'listTables',
    request.flow,
    flow,
    part,
    request.body.id,
    stringify([server, draft.parameters]),
    columnsOf,
  ];
  return queryClient.fetchQuery({
    queryKey,
    staleTime: TABLES_FRESH_MS,
    // A failure is kept too, so that typing does not try a wrong password with every key.
    queryFn: () =>
      sendSecrets()
        .then(() => api('listTables', { ...request, body: { ...request.body, columnsOf } }))
        .catch(() => []),
  });
}

/** The columns of the table that a part's settings name. */
export async function fetchColumns(part: Part): Promise<NonNullable<TableListing['columns']>> {
  const { draft } = useWorkspace.getState();
  const connection = connectionOf(draft, part);
  const setting = connection?.settings.find((name) => connection.schema.at(name).hint('suggests') === 'tables');
  const table = setting && connection?.config[setting];
  if (typeof table !== 'string') return [];
  return (await fetchTables(part, [withDefaults(table, draft)])).flatMap(({ columns = [] }) => columns);
}

function withDefaults(text: string, { parameters }: Flow): string {
  return fillText(text, (name) => parameterText(own(parameters, name)?.default ?? ''));
}
