import { setTimeout as sleep } from 'node:timers/promises';
import { release } from '../runtime/stage/buffers.ts';

const LENGTH_BYTES = 6;
const AGAIN_MS = 100;

/**
 * Whole messages of any size between two processes, each once and in order. They go as numbered frames, and a frame
 * is sent until it is acknowledged. It frees the bytes that it is given, and those that it has delivered.
 */
export class Link {
  readonly openedAt = performance.now();
  private outgoing: Buffer[] = [];
  /** The messages that have not been acknowledged to their end, and how many of their bytes have. */
  private readonly unacknowledged: Buffer[] = [];
  private acknowledgedBytes = 0;
  private incoming: Buffer[] = [];
  private incomingBytes = 0;
  private neededBytes = LENGTH_BYTES;
  private sent = 0;
  private received = 0;
  private isSending = false;
  private isClosed = false;

  /** `transmit` resolves once the other side has the frame. */
  constructor(
    private readonly frameBytes: number,
    private readonly transmit: (number: number, frame: Buffer[]) => Promise<unknown>,
    private readonly deliver: (message: Buffer) => void,
  ) {}

  send(message: Buffer): void {
    const length = Buffer.allocUnsafe(LENGTH_BYTES);
    length.writeUIntLE(message.length, 0, LENGTH_BYTES);
    this.outgoing.push(length, message);
    this.unacknowledged.push(message);
    if (this.isSending) return;
    this.isSending = true;
    // Messages of one turn share a frame.
    setImmediate(() => void this.sendAll());
  }

  receive(number: number, frame: Buffer): void {
    if (number !== this.received) return;
    this.received++;
    this.incoming.push(frame);
    this.incomingBytes += frame.length;
    if (this.incomingBytes < this.neededBytes) return;
    const joined = this.incoming.length === 1 ? frame : Buffer.concat(this.incoming);
    if (joined !== frame) for (const part of this.incoming) release(part);
    let bytes = joined;
    while (!this.isClosed) {
      this.neededBytes = LENGTH_BYTES + (bytes.length < LENGTH_BYTES ? 0 : bytes.readUIntLE(0, LENGTH_BYTES));
      if (bytes.length < this.neededBytes) break;
      this.deliver(bytes.subarray(LENGTH_BYTES, this.neededBytes));
      bytes = bytes.subarray(this.neededBytes);
    }
    this.incomingBytes = bytes.length;
    this.incoming = bytes.length === 0 ? [] : [bytes === joined ? bytes : Buffer.from(bytes)];
    if (bytes !== joined) release(joined);
  }

  close(): void {
    this.isClosed = true;
  }

  private async sendAll(): Promise<void> {
    for (let frame = this.nextFrame(); frame.length > 0 && !this.isClosed; ) {
      try {
        await this.transmit(this.sent, frame);
        this.sent++;
        this.acknowledge(frame);
        frame = this.nextFrame();
      } catch {
        await sleep(AGAIN_MS);
      }
    }
    this.isSending = false;
  }

  private acknowledge(frame: Buffer[]): void {
    const { unacknowledged } = this;
    for (const { length } of frame) this.acknowledgedBytes += length;
    for (let [first] = unacknowledged; first; [first] = unacknowledged) {
      if (this.acknowledgedBytes < LENGTH_BYTES + first.length) return;
      this.acknowledgedBytes -= LENGTH_BYTES + first.length;
      release(unacknowledged.shift() as Buffer);
    }
  }

  private nextFrame(): Buffer[] {
    const frame: Buffer[] = [];
    let room = this.frameBytes;
    for (const part of this.outgoing) {
      if (part.length > room) break;
      frame.push(part);
      room -= part.length;
    }
    this.outgoing = this.outgoing.slice(frame.length);
    const [next] = this.outgoing;
    if (next && room > 0) {
      frame.push(next.subarray(0, room));
      this.outgoing[0] = next.subarray(room);
    }
    return frame;
  }
}
