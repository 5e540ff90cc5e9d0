import type { Flow } from '@millrace/flow';
import { listTables, testConnection } from '../connections/connection-test.ts';
import { Subscriptions } from '../connections/subscriptions.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import type { ServedFlows } from '../flows/served-flows.ts';
import type { Handlers } from './router.ts';

/** The routes that ask the servers behind a flow's processors and services. */
export function connectionHandlers(flows: ServedFlows) {
  const { engine } = flows;
  const prepared = async (id: string, draft?: Flow): Promise<PreparedFlow> =>
    flows.prepare(await flows.saved(id), draft);

  return {
    testService: async ({ flow, service, body }) =>
      testConnection(engine, await prepared(flow, body.flow), { section: 'services', id: service }),
    testConnection: async ({ flow, body }) => testConnection(engine, await prepared(flow, body.flow), body),
    listTables: async ({ flow, body }) => listTables(engine, await prepared(flow, body.flow), body, body.columnsOf),
    listSubscriptions: async ({ flow, query }) => new Subscriptions(engine, await prepared(flow)).list(query.processor),
    async dropSubscription({ flow, processor }) {
      await new Subscriptions(engine, await prepared(flow)).drop(processor);
      return {};
    },
  } satisfies Partial<Handlers>;
}
