import { PUBLISHED_PATH, type StreamStoreSummary } from '@millrace/flow/api';
import type { StreamStore } from '@millrace/processors/event-streams';
import { Fault } from '@millrace/sdk';
import type { Handlers } from '../api/router.ts';
import { UserError } from '../user-error.ts';
import type { StoringProcessor, StreamStores } from './stream-stores.ts';

function reasonOf(error: unknown, { deployment }: StoringProcessor): string {
  if (error instanceof Fault) return deployment.redact(error.message);
  throw error;
}

async function summaryOf(storing: StoringProcessor): Promise<StreamStoreSummary> {
  const { flow, processor, declared } = storing;
  const published = Object.entries(declared.published).map(([name, stream]) => ({
    stream,
    path: `${PUBLISHED_PATH}/${name}`,
  }));
  try {
    return { flow, processor, published, streams: await (await storing.open()).list() };
  } catch (error) {
    return { flow, processor, published, streams: [], problem: reasonOf(error, storing) };
  }
}

/** What the editor shows of stored streams, whether they are published or not. */
export function streamHandlers(stores: StreamStores) {
  async function read<Result>(
    flow: string,
    processor: string,
    ask: (store: StreamStore) => Promise<Result>,
  ): Promise<Result> {
    const storing = (await stores.all()).find((it) => it.flow === flow && it.processor === processor);
    if (!storing)
      throw new UserError('not_found', 'not_found', `"${processor}" in the flow ${flow} stores no streams.`);
    return ask(await storing.open()).catch((error) => {
      throw new UserError('failed', 'streams_unreadable', reasonOf(error, storing));
    });
  }

  return {
    listStreams: async () => Promise.all((await stores.all()).map(summaryOf)),
    listFragments: ({ flow, processor, query: { stream, parent, offset, limit } }) =>
      read(flow, processor, (store) => store.fragments(stream, parent, offset, limit)),
    listMembers: ({ flow, processor, query: { stream, fragment, offset, limit } }) =>
      read(flow, processor, (store) => store.members(stream, fragment, offset, limit)),
  } satisfies Partial<Handlers>;
}
