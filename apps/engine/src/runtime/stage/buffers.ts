import { MessageChannel, type MessagePort } from 'node:worker_threads';

/** Small buffers share Node's pool, and taking one would take the others along. */
const OWN_FROM_BYTES = 64 * 1024;

let bin: MessagePort | undefined;

function hasOwnMemory<View extends ArrayBufferView>(bytes: View): bytes is View & { buffer: ArrayBuffer } {
  return bytes.byteLength >= OWN_FROM_BYTES && bytes.byteLength * 2 > bytes.buffer.byteLength;
}

/** Bytes ready for a message: moved if they have an ArrayBuffer to themselves, else copied without their neighbours. */
export function movable(bytes: Uint8Array): Uint8Array {
  return hasOwnMemory(bytes) ? bytes : new Uint8Array(bytes);
}

/**
 * Frees large bytes now, by moving them to a closed port. Left to the garbage collector, dozens of batches pile up,
 * and each new one lands in cold memory.
 */
export function release(bytes: ArrayBufferView): void {
  if (!hasOwnMemory(bytes)) return;
  if (!bin) {
    bin = new MessageChannel().port1;
    bin.close();
  }
  bin.postMessage(null, [bytes.buffer]);
}
