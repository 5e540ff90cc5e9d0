// Version 1 of the messages of PostgreSQL's own decoding plug-in.

/** A column's text. Undefined stands for a large value that did not change, which the log leaves out. */
export type Tuple = (string | null | undefined)[];

export interface LoggedColumn {
  name: string;
  isIdentity: boolean;
  typeId: number;
  modifier: number;
}

export type RowMessage = {
  kind: 'insert' | 'update' | 'delete';
  relation: number;
  /** Only the key, unless `isBeforeWhole`. An update has none if its key stayed. */
  before?: Tuple;
  isBeforeWhole?: boolean;
  after?: Tuple;
};

export type Message =
  | { kind: 'begin'; commit: bigint; xid: number }
  | { kind: 'commit'; end: bigint }
  | { kind: 'keepalive'; end: bigint }
  | { kind: 'relation'; id: number; columns: LoggedColumn[] }
  | { kind: 'truncate' }
  | RowMessage;

class Reader {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  /** Answers with where it was. */
  skip(length: number): number {
    this.at += length;
    return this.at - length;
  }

  letter(): string {
    return String.fromCharCode(this.unsigned(1));
  }

  unsigned(length: number): number {
    return this.bytes.readUIntBE(this.skip(length), length);
  }

  position(): bigint {
    return this.bytes.readBigUInt64BE(this.skip(8));
  }

  text(length: number): string {
    return this.bytes.toString('utf8', this.skip(length), this.at);
  }

  name(): string {
    const name = this.text(this.bytes.indexOf(0, this.at) - this.at);
    this.skip(1);
    return name;
  }

  list<Item>(read: () => Item): Item[] {
    return Array.from({ length: this.unsigned(2) }, read);
  }
}

function readRelation(reader: Reader): Message {
  const id = reader.unsigned(4);
  // Its schema, its name and its kind of replica identity.
  reader.name();
  reader.name();
  reader.skip(1);
  const columns = reader.list(() => ({
    isIdentity: reader.unsigned(1) === 1,
    name: reader.name(),
    typeId: reader.unsigned(4),
    modifier: reader.unsigned(4) | 0,
  }));
  return { kind: 'relation', id, columns };
}

function readRow(kind: RowMessage['kind'], reader: Reader): Message {
  const message: RowMessage = { kind, relation: reader.unsigned(4) };
  while (!reader.isDone) {
    const which = reader.letter();
    message[which === 'N' ? 'after' : 'before'] = reader.list(() => {
      const form = reader.letter();
      return form === 't' ? reader.text(reader.unsigned(4)) : form === 'n' ? null : undefined;
    });
    if (which === 'O') message.isBeforeWhole = true;
  }
  return message;
}

/** Reads one frame of a replication stream. Undefined for messages that say nothing about rows. */
export function readMessage(frame: Buffer): Message | undefined {
  const reader = new Reader(frame);
  if (reader.letter() === 'k') return { kind: 'keepalive', end: reader.position() };
  // Two positions and a time.
  reader.skip(24);
  switch (reader.letter()) {
    case 'B': {
      const commit = reader.position();
      reader.skip(8);
      return { kind: 'begin', commit, xid: reader.unsigned(4) };
    }
    case 'C':
      reader.skip(9);
      return { kind: 'commit', end: reader.position() };
    case 'R':
      return readRelation(reader);
    case 'I':
      return readRow('insert', reader);
    case 'U':
      return readRow('update', reader);
    case 'D':
      return readRow('delete', reader);
    case 'T':
      return { kind: 'truncate' };
    default:
      return undefined;
  }
}

const POSTGRES_EPOCH_MS = Date.UTC(2000, 0, 1);

/** Tells the server that it may forget all before a position. With `wantsReply` it answers with a keepalive. */
export function statusFrame(position: bigint, wantsReply: boolean): Buffer {
  const frame = Buffer.alloc(34);
  frame.write('r');
  for (const at of [1, 9, 17]) frame.writeBigUInt64BE(position, at);
  frame.writeBigInt64BE(BigInt(Date.now() - POSTGRES_EPOCH_MS) * 1000n, 25);
  frame.writeUInt8(Number(wantsReply), 33);
  return frame;
}

export const formatPosition = (position: bigint): string =>
  `${(position >> 32n).toString(16)}/${(position & 0xffff_ffffn).toString(16)}`.toUpperCase();

export const parsePosition = (text: string): bigint =>
  text.split('/').reduce((position, half) => (position << 32n) + BigInt(`0x${half}`), 0n);
