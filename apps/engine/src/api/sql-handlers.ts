import type { Flow } from '@millrace/flow';
import type { ServedFlows } from '../flows/served-flows.ts';
import { FlowDatabases } from '../sql/databases.ts';
import type { Handlers } from './router.ts';

/** The routes over a flow's SQL databases. */
export function sqlHandlers(flows: ServedFlows) {
  const databases = async (id: string, draft?: Flow): Promise<FlowDatabases> =>
    new FlowDatabases(flows.engine, await flows.prepare(await flows.saved(id), draft));

  return {
    testDatabase: async ({ flow, body }) => (await databases(flow, body.flow)).check(body.section, body.id),
    listSlots: async ({ flow }) => (await databases(flow)).slots(),
    async dropSlot({ flow, processor }) {
      await (await databases(flow)).dropSlot(processor);
      return {};
    },
  } satisfies Partial<Handlers>;
}
