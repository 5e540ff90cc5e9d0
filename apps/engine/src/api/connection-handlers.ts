import type { ConnectedPart } from '@millrace/flow/api';
import { listTables, testConnection } from '../connections/connection-test.ts';
import { Subscriptions } from '../connections/subscriptions.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import type { ServedFlows } from '../flows/served-flows.ts';
import type { Handlers } from './router.ts';

/** The routes that ask the servers behind a flow's processors and services. */
export function connectionHandlers(flows: ServedFlows) {
  const { engine } = flows;
  const prepared = async (id: string, { flow, drafts }: Partial<ConnectedPart> = {}): Promise<PreparedFlow> =>
    flows.prepare(await flows.saved(id), flow, await flows.byFile(drafts));

  return {
    testService: async ({ flow, service, body }) =>
      testConnection(engine, await prepared(flow, body), { section: 'services', id: service }),
    testConnection: async ({ flow, body }) => testConnection(engine, await prepared(flow, body), body),
    listTables: async ({ flow, body }) => listTables(engine, await prepared(flow, body), body, body.columnsOf),
    listSubscriptions: async ({ flow, query }) => new Subscriptions(engine, await prepared(flow)).list(query.processor),
    async dropSubscription({ flow, processor }) {
      await new Subscriptions(engine, await prepared(flow)).drop(processor);
      return {};
    },
  } satisfies Partial<Handlers>;
}
