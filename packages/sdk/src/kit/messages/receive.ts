import { hash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { SourceContext, State } from '../../contract/context.ts';
import type { Chunk } from '../../contract/definition.ts';
import { abortable } from '../async/abortable.ts';
import type { Attributes } from './decode.ts';
import { Inbox, type Message } from './inbox.ts';
import { pack } from './pack.ts';
import type { SchemaRegistry } from './registry.ts';
import type { ReceiveSettings } from './settings.ts';

const READER_KEY = 'reader';
/** How long a preview waits for a first message. */
const SAMPLE_MS = 2000;

/** What a connector supplies. With `context.sampling`, it must leave no trace on the broker. */
export interface Receiver<Item extends Message> {
  /** Begins the names of the attributes for keys and headers. */
  prefix: string;
  /** Connects, and from then on adds to the inbox while that has room. `name` is this source's own, and lasts. */
  open(inbox: Inbox<Item>, name: string): Promise<void>;
  attributesOf(items: Item[]): Attributes;
  /** The flow takes these. State that is set now is committed with them, and the answer is called after that. */
  onTaken(items: Item[]): () => void;
  /** It comes after the last acknowledgement, or at any time while `open` is under way. */
  close(): Promise<void>;
}

/** Undefined until the source has started for the first time. */
export const readerName = (state: Pick<State, 'get'>) => state.get(READER_KEY) as Promise<string | undefined>;

async function registryFor(settings: ReceiveSettings, context: SourceContext): Promise<SchemaRegistry | undefined> {
  return settings.registry && new (await import('./registry.ts')).SchemaRegistry(settings.registry, context);
}

/** A source's `read`. A batch is whatever has arrived, so it is small while the flow keeps up and grows when not. */
export async function* receiveMessages<Item extends Message>(
  settings: ReceiveSettings,
  context: SourceContext,
  receiver: Receiver<Item>,
): AsyncIterable<Chunk> {
  const { signal, state } = context;
  const { prefix } = receiver;
  const nothing = (): Promise<Chunk> => pack([], { prefix, attributes: {} }, settings);
  let name = await readerName(state);
  if (name === undefined) {
    // It follows from the run, so a crash before it is committed leaves nothing behind on the broker under another.
    name = `millrace${hash('sha1', `${context.runStamp.id} ${context.processorId}`).slice(0, 15)}`;
    state.set(READER_KEY, name);
    yield await nothing();
  }

  const inbox = new Inbox<Item>();
  const registry = await registryFor(settings, context);
  const end = (): void => inbox.end();
  let timer: NodeJS.Timeout | undefined;
  let lastCommit = Promise.resolve();
  signal.addEventListener('abort', end);
  try {
    await abortable(receiver.open(inbox, name), signal);
    if (context.sampling) timer = setTimeout(end, SAMPLE_MS);
    while (await inbox.hasMore()) {
      // What came in the same packet is still being parsed.
      await nextTurn();
      if (signal.aborted) break;
      const items = inbox.take();
      const acknowledge = receiver.onTaken(items);
      const messages = items.filter(({ value }) => value !== undefined);
      const chunk = await pack(messages, { prefix, attributes: receiver.attributesOf(messages) }, settings, registry);
      lastCommit = new Promise((resolve) => {
        chunk.onCommitted = () => resolve(acknowledge());
      });
      yield chunk;
    }
    // Stopped at a `yield`, a source is closed by the engine, after the commits under way.
    if (signal.aborted) yield await nothing();
    else if (inbox.failure) throw inbox.failure.error;
  } catch (error) {
    await abortable(lastCommit, signal);
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', end);
    end();
    await Promise.allSettled([receiver.close(), registry?.close()]);
  }
}
