import { isPartOf, own } from '@millrace/flow';
import type { FlowStatus, QueuedRecord } from '@millrace/flow/api';
import type { ServedFlows } from '../flows/served-flows.ts';
import { refuseToRunAlone } from '../flows/sub-flows/alone.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import type { Handlers } from './router.ts';

const DOWNLOAD_CHUNK = 64 * 1024;

async function* jsonLines(records: AsyncIterable<QueuedRecord>): AsyncIterable<string> {
  let text = '';
  for await (const { record } of records) {
    text += `${record}\n`;
    if (text.length < DOWNLOAD_CHUNK) continue;
    yield text;
    text = '';
  }
  yield text;
}

/** A sub-flow's step stands for the processors inside it. */
function withMembers({ deployment }: FlowController, ids: string[] | undefined): string[] | undefined {
  return ids?.flatMap((id) =>
    own(deployment.prepared.steps, id) ? deployment.graph.ids.filter((it) => isPartOf(it, id)) : id,
  );
}

/** The routes that run flows and look at their records. */
export function runningHandlers(flows: ServedFlows) {
  const { engine, folder } = flows;

  async function statusAfter(flow: string, act: (controller: FlowController) => Promise<void>): Promise<FlowStatus> {
    await act(await flows.controller(flow));
    return flows.status(flow);
  }

  async function filesOf(flow: string | undefined): Promise<Map<string, string>> {
    const entries = flow === undefined ? await folder.list() : [await folder.entry(flow)];
    return new Map(entries.map(({ file }) => [file.id, file.path]));
  }

  return {
    flowStatus: ({ flow }) => flows.status(flow),
    start: ({ flow, body }) =>
      statusAfter(flow, (controller) => {
        refuseToRunAlone(controller.deployment.flow);
        return controller.start({ ...body, processors: withMembers(controller, body.processors) });
      }),
    async forecastStart({ flow, body }) {
      return (await flows.controller(flow)).forecast(await flows.prepare(await flows.saved(flow), body.flow));
    },
    stop: ({ flow, body }) =>
      statusAfter(flow, (controller) => controller.stop(withMembers(controller, body.processors))),
    runOnce: ({ flow, processor }) => statusAfter(flow, (controller) => controller.runOnce(processor)),
    processorStats: async ({ flow, processor }) => (await flows.controller(flow)).stats(processor),

    async preview({ flow, body, signal }) {
      const draft = await flows.prepare(await flows.saved(flow), body.flow, await flows.byFile(body.drafts));
      return engine.preview(draft, body, signal);
    },

    listQueue: async ({ flow, queue, query }) => (await flows.controller(flow)).page(queue, query),
    retryRecords: async ({ flow, queue, body }) => (await flows.controller(flow)).retry([queue], body),
    dropRecords: async ({ flow, queue, body }) => (await flows.controller(flow)).drop([queue], body),
    async downloadQueue({ flow, queue, query }) {
      const records = (await flows.controller(flow)).records(queue, query);
      const name = `${flow} ${queue.replace(/!$/, ' failures').replace('>', ' to ')}`.replace(/ +/g, '-');
      return { fileName: `${name}.jsonl`, content: jsonLines(records) };
    },

    async getCluster() {
      const ids = new Map(Array.from(await filesOf(undefined), ([id, file]) => [engine.flowKey(file), id]));
      // Flows that other processes run have no place in this editor.
      const workers = ((await engine.cluster?.workers()) ?? []).map((worker) => ({
        ...worker,
        alone: worker.alone.flatMap(({ flow, processor }) =>
          ids.has(flow) ? { flow: ids.get(flow) as string, processor } : [],
        ),
      }));
      return { isCluster: engine.cluster !== undefined, workers };
    },

    async searchProvenance({ query: { flow, limit, after, ...criteria } }) {
      return engine.search(await filesOf(flow), criteria, limit, after);
    },
    getStory: async ({ flow, record }) => engine.story(flow, (await folder.entry(flow)).file.path, record),
    replay: async ({ flow, body }) => (await flows.controller(flow)).replay(body.processor, body.records, body.dryRun),
  } satisfies Partial<Handlers>;
}
