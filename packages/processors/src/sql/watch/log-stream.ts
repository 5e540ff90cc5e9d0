import type { Duplex } from 'node:stream';
import { Fault } from '@millrace/sdk';
import type { Submittable } from 'pg';
import copy from 'pg-copy-streams';
import type { Database } from '../database.ts';
import { PAGE_BYTES } from '../dialect.ts';
import { connectClient } from '../postgres/session.ts';
import { formatPosition, type Message, readMessage, statusFrame } from './pgoutput.ts';

/** Its published types lack this function. */
const copyBoth = (copy as unknown as { both(sql: string, options: object): Duplex & Submittable }).both;

const STATUS_MS = 1000;
/** Each status asks for a reply, so a connection that is silent for this long is dead. */
const SILENCE_MS = 120_000;

/**
 * The messages of a slot from a position on, in groups of what has arrived, and at least one group a second.
 * `confirmed` says what the server may forget. It is told so also while the reader is held up, or it would hang up.
 */
export async function* logStream(
  database: Database,
  { slot, from, confirmed }: { slot: string; from: bigint; confirmed(): bigint },
  signal: AbortSignal,
): AsyncIterable<Message[]> {
  const client = await connectClient(database.address, { replication: 'database' });
  const options = `(proto_version '1', publication_names '${slot}')`;
  const command = `START_REPLICATION SLOT ${slot} LOGICAL ${formatPosition(from)} ${options}`;
  const stream = client.query(copyBoth(command, { alignOnCopyDataFrame: true }));
  let frames: Buffer[] = [];
  let [size, heardAt] = [0, performance.now()];
  let failure: unknown;
  let wake = (): void => {};
  const fail = (error: unknown): void => {
    failure ??= error;
    wake();
  };
  const lose = (why: string): void =>
    fail(new Fault('sql_unreachable', `${database.address.label} ${why}.`, { passing: true }));
  const onAbort = (): void => fail(signal.reason);
  stream.on('data', (frame: Buffer) => {
    frames.push(frame);
    size += frame.length;
    if (size >= PAGE_BYTES) stream.pause();
    wake();
  });
  // After an error the library has dropped its buffers, and must not be asked for more.
  stream.on('error', (error) => {
    stream.destroy();
    fail(error);
  });
  stream.on('end', () => lose('has ended the stream of changes'));
  client.on('error', fail);
  signal.addEventListener('abort', onAbort);
  const report = (): void => {
    if (!failure && stream.writable) stream.write(statusFrame(confirmed(), !stream.isPaused()));
  };
  const timer = setInterval(() => {
    report();
    if (size === 0 && performance.now() - heardAt > SILENCE_MS) lose('has stopped answering');
  }, STATUS_MS);
  try {
    for (;;) {
      signal.throwIfAborted();
      if (failure) throw failure;
      if (frames.length === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
        continue;
      }
      const arrived = frames;
      [frames, size, heardAt] = [[], 0, performance.now()];
      stream.resume();
      yield arrived.flatMap((frame) => readMessage(frame) ?? []);
    }
  } finally {
    clearInterval(timer);
    signal.removeEventListener('abort', onAbort);
    if (!stream.destroyed) stream.write(statusFrame(confirmed(), false));
    stream.destroy();
    await client.end().catch(() => {});
  }
}
