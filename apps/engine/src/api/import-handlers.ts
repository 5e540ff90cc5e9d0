import type { ImportReport } from '@millrace/flow';
import type { ServedFlows } from '../flows/served-flows.ts';
import { keysOf } from '../storage/keys.ts';
import type { Key } from '../storage/ports.ts';
import type { Handlers } from './router.ts';

/** The routes that keep an import's report, which goes when its flow is deleted. */
export function importHandlers(flows: ServedFlows) {
  const { store } = flows.engine;
  const keyOf = async (flow: string): Promise<Key> => keysOf((await flows.saved(flow)).key).importReport;

  return {
    getImportReport: async ({ flow }) => ({ report: await store.get<ImportReport>(await keyOf(flow)) }),
    async keepImportReport({ flow, body }) {
      await store.commit([[await keyOf(flow), body]]);
      return {};
    },
  } satisfies Partial<Handlers>;
}
