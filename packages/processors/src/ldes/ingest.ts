import { RecordError } from '@millrace/records';
import { fromRdfJs, parseRdf, type Quad, type RdfJsQuad } from '@millrace/records/rdf';
import type { Context } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import { z } from 'zod';
import type { Message } from './sds/message.ts';
import { type Channel, readMessage } from './sds/read-message.ts';
import { StreamWriter } from './store/stream-writer.ts';
import { checkCollections, storeSettings } from './store-settings.ts';

const BATCH_MESSAGES = 4000;
const BATCH_QUADS = 100_000;
const DEFAULT_URI = 'mongodb://localhost:27017';
const optionsSchema = z.strictObject(storeSettings).superRefine(checkCollections);

/** One SDS message: its quads, or its text as Turtle, TriG or N-Quads. */
export type SdsMessage = Iterable<RdfJsQuad> | string;

/** A channel as the Connector Architecture has it. */
export interface PushChannel {
  data(listener: (message: SdsMessage) => Promise<void>): unknown;
  on(event: 'end', listener: () => void): unknown;
}

/** Quads that come one by one, as from a parser, are one message together. */
export type SdsChannel = AsyncIterable<SdsMessage | RdfJsQuad> | Iterable<SdsMessage | RdfJsQuad> | PushChannel;

export interface IngestFailure {
  channel: Channel;
  /** The message's place in its channel, from 0. */
  index: number;
  code: string;
  message: string;
}

export interface IngestOptions extends z.input<typeof optionsSchema> {
  signal?: AbortSignal;
  /** Takes each failure as it happens, in place of the result's list. */
  onFailure?(failure: IngestFailure): void;
}

export interface IngestResult {
  members: number;
  unchanged: number;
  late: number;
  failures: IngestFailure[];
  warnings: { code: string; message: string }[];
}

type Place = Pick<IngestFailure, 'channel' | 'index'>;

async function consume(channel: SdsChannel, take: (message: SdsMessage) => Promise<void>): Promise<void> {
  if (!(Symbol.asyncIterator in channel || Symbol.iterator in channel)) {
    return new Promise((resolve, reject) => {
      channel.data((message) => take(message).catch(reject));
      channel.on('end', () => resolve());
    });
  }
  let loose: RdfJsQuad[] = [];
  for await (const item of channel) {
    if (typeof item === 'object' && 'subject' in item) loose.push(item);
    else {
      if (loose.length > 0) await take(loose);
      loose = [];
      await take(item);
    }
  }
  if (loose.length > 0) await take(loose);
}

/** Writes whatever has gathered while the last write was under way, so a slow channel waits for no batch to fill. */
class Batcher {
  readonly broken: Promise<never>;
  private waiting = new Map<Message, Place>();
  private quads = 0;
  private writing: Promise<void> | undefined;
  private onRoom: (() => void)[] = [];
  private onError: (error: unknown) => void = () => {};

  constructor(private readonly write: (messages: Map<Message, Place>) => Promise<void>) {
    this.broken = new Promise((_, reject) => {
      this.onError = reject;
    });
  }

  async add(message: Message, place: Place, quads: number): Promise<void> {
    this.waiting.set(message, place);
    this.quads += quads;
    this.writing ??= this.drain().catch((error) => {
      this.onError(error);
      this.resume();
    });
    if (this.waiting.size < BATCH_MESSAGES && this.quads < BATCH_QUADS) return;
    await new Promise<void>((resolve) => this.onRoom.push(resolve));
  }

  async end(): Promise<void> {
    await this.writing;
  }

  private resume(): void {
    for (const resume of this.onRoom.splice(0)) setImmediate(resume);
  }

  private async drain(): Promise<void> {
    await new Promise(setImmediate);
    while (this.waiting.size > 0) {
      const messages = this.waiting;
      [this.waiting, this.quads] = [new Map(), 0];
      const written = this.write(messages);
      this.resume();
      await written;
    }
    this.writing = undefined;
  }
}

function contextFor(signal: AbortSignal, warnings: IngestResult['warnings']): Context {
  return {
    signal,
    resolvePath: (path) => path,
    defaultOf: async () => process.env.MILLRACE_MONGO_URI || DEFAULT_URI,
    conceal: (text) => text,
    inform() {},
    warn(code, message) {
      if (!warnings.some((warning) => warning.code === code)) warnings.push({ code, message });
    },
    writeCount: () => 0,
    markWritten() {},
  };
}

export async function ingest(
  channels: { data: SdsChannel; metadata?: SdsChannel },
  { signal, onFailure, ...options }: IngestOptions = {},
): Promise<IngestResult> {
  const parsed = optionsSchema.safeParse(options);
  if (!parsed.success) throw new TypeError(`The options of ingest are not valid.\n${z.prettifyError(parsed.error)}`);
  const result: IngestResult = { members: 0, unchanged: 0, late: 0, failures: [], warnings: [] };
  const fail = (place: Place, { code, message }: RecordError): void => {
    if (onFailure) onFailure({ ...place, code, message });
    else result.failures.push({ ...place, code, message });
  };
  const ended = new AbortController();
  const stop = AbortSignal.any([ended.signal, ...(signal ? [signal] : [])]);
  const writer = new StreamWriter(parsed.data, contextFor(stop, result.warnings));
  const batcher = new Batcher(async (messages) => {
    const { failures, counts } = await writer.write([...messages.keys()]);
    for (const [message, error] of failures) fail(messages.get(message) as Place, error);
    for (const name of ['members', 'unchanged', 'late'] as const) result[name] += counts[name];
  });
  const read = (channel: Channel): Promise<void> => {
    let count = 0;
    return consume(channels[channel] ?? [], async (given) => {
      stop.throwIfAborted();
      const place = { channel, index: count++ };
      try {
        const quads: Quad[] = typeof given === 'string' ? parseRdf(given) : Array.from(given, fromRdfJs);
        await batcher.add(readMessage(quads, channel), place, quads.length);
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        fail(place, error);
      }
    });
  };
  try {
    const done = Promise.all([read('metadata'), read('data')]).then(() => batcher.end());
    await abortable(Promise.race([batcher.broken, done]), stop);
    return result;
  } finally {
    ended.abort();
    await writer.close();
  }
}
