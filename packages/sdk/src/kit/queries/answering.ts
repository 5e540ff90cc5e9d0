import { type Json, RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { OwnerContext, Query, SourceContext } from '../../contract/context.ts';
import { decodeChunk } from '../../contract/decode.ts';
import type { Chunk, OwnedStep, SourceDefinition } from '../../contract/definition.ts';
import { Fault } from '../../contract/fault.ts';
import { MemoryState } from '../../contract/memory-state.ts';
import { openShelf, type Shelved, shelved } from '../state/shelf.ts';
import { noQuery, ownQuery, QUERY_ATTRIBUTE, queryInText } from './query.ts';

/** It reads a chunk this often, while the connections after it have room. */
const CHUNK_EVERY_MS = 15;

type Asked = Shelved & { position?: Json };

interface Reading<Config> {
  config: Config;
  chunks: AsyncIterator<Chunk>;
}

/**
 * A source as a step that reads once for each query that reaches it. It goes a chunk at a time, so an answer of any
 * size takes little memory and resumes. A query that cannot be answered goes to `failure`, and the rest go on.
 * Its definition sets `rounds: 'ends'`.
 */
export async function answering<Config>(
  source: Pick<SourceDefinition<Config>, 'type' | 'read' | 'decode'>,
  configFor: (query: Query) => Config,
  context: OwnerContext,
): Promise<OwnedStep> {
  const shelf = await openShelf<Asked>(context);
  let reading: Reading<Config> | undefined;
  let mayHaveWork = true;

  function begin({ attributes, position }: Asked): Reading<Config> {
    const config = configFor(queryInText(attributes[QUERY_ATTRIBUTE] as string));
    const own: SourceContext = {
      ...context,
      state: new MemoryState(),
      position,
      previousPosition: undefined,
      sampling: false,
    };
    return { config, chunks: source.read(config, own)[Symbol.asyncIterator]() };
  }

  /** Answers with where it has got to, or with undefined at the end. */
  async function readChunk(asked: Asked, batch: StepBatch): Promise<Json | undefined> {
    reading ??= begin(asked);
    const next = await reading.chunks.next();
    if (next.done) return undefined;
    const { records } = await decodeChunk(source as SourceDefinition<unknown>, next.value, reading.config);
    const attributes = { ...asked.attributes, 'error.code': undefined, 'error.message': undefined };
    for (const [index, text] of records.texts().entries())
      batch.emitted.addText(text, {
        parents: asked.parents,
        attributes: { ...attributes, ...records.attributesOf(index) },
      });
    return next.value.position;
  }

  async function finish(): Promise<void> {
    const { chunks } = reading ?? {};
    reading = undefined;
    await chunks?.return?.();
  }

  async function emitSome(batch: StepBatch): Promise<void> {
    while (mayHaveWork && batch.emitted.size === 0) {
      mayHaveWork = shelf.length > 0;
      if (!mayHaveWork) return;
      const asked = await shelf.get(shelf.first);
      const position = await readChunk(asked, batch).catch((error) => {
        const isQuerysOwn = error instanceof RecordError || (error instanceof Fault && !error.passing);
        if (!isQuerysOwn || context.signal.aborted) throw error;
        const attributes = {
          ...asked.attributes,
          'error.code': error.code,
          'error.message': context.conceal(error.message),
        };
        batch.emitted.addText(asked.text, { relationship: 'failure', parents: asked.parents, attributes });
      });
      if (position !== undefined) shelf.replace(shelf.first, { ...asked, position });
      else {
        shelf.shift();
        await finish();
      }
    }
  }

  return {
    onBatch(batch) {
      batch.each((index) => {
        const query = ownQuery(batch, index);
        if (!query) throw noQuery();
        configFor(query);
        shelf.push(shelved(batch, index));
      });
      mayHaveWork = true;
    },
    timerMs: CHUNK_EVERY_MS,
    onTimer: emitSome,
    onRunEnd: emitSome,
    close: finish,
  };
}
