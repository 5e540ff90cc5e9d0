import { setImmediate as nextTurn } from 'node:timers/promises';
import { recordText } from './record-value.ts';

const CHUNK_RECORDS = 1000;
const CHUNK_CHARACTERS = 2 ** 20;

interface RecordChunk {
  bytes: Uint8Array;
  /** How many records have been read. */
  position: number;
}

/** Gathers records into chunks, and sends what it has as soon as the next one keeps it waiting. */
export async function* recordChunks(records: Iterable<unknown> | AsyncIterable<unknown>): AsyncIterable<RecordChunk> {
  const iterator = (async function* () {
    yield* records;
  })();
  let [text, gathered, position] = ['', 0, 0];
  let pause: Promise<undefined> | undefined;
  const take = (): RecordChunk => {
    const bytes = new TextEncoder().encode(text);
    [text, gathered, pause] = ['', 0, undefined];
    return { bytes, position };
  };
  try {
    for (;;) {
      const coming = iterator.next();
      let next = await (pause ? Promise.race([coming, pause]) : coming);
      if (!next) {
        yield take();
        next = await coming;
      }
      if (next.done) break;
      text += `${recordText(next.value)}\n`;
      position++;
      pause ??= nextTurn(undefined);
      if (++gathered >= CHUNK_RECORDS || text.length >= CHUNK_CHARACTERS) yield take();
    }
    if (gathered > 0) yield take();
  } catch (error) {
    if (gathered > 0) yield take();
    throw error;
  } finally {
    // Not awaited: it waits its turn behind a record that may never come.
    iterator.return().catch(() => {});
  }
}
