import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { Fault } from '@millrace/sdk';
import type { Msg } from '@nats-io/transport-node';
import { release } from '../runtime/stage/buffers.ts';
import { type FaultReport, StageFault } from '../runtime/stage/stage-fault.ts';
import { decode, encode, seal, unseal } from './envelope.ts';
import { Link } from './link.ts';
import type { Address, Members } from './members.ts';
import type { Protocol } from './protocol.ts';
import type { Streams } from './streams.ts';

const FRAME_MS = 2000;

type Name = keyof Protocol;
type Argument<Called extends Name> = Parameters<Protocol[Called]>[0];
type Answer<Called extends Name> = ReturnType<Protocol[Called]>;

export type Handlers = {
  [Called in Name]?: (argument: Argument<Called>, caller: Address) => Answer<Called> | Promise<Answer<Called>>;
};

type Message =
  { name: Name; argument: unknown; call?: number } | { answers: number; value?: unknown; fault?: FaultReport };

interface Peer {
  link: Link;
  waiting: Map<number, { resolve(value: never): void; reject(error: Error): void }>;
}

/** The lease of the other process, or of this one, has ended. */
export class PeerLost extends Fault {
  constructor() {
    super('worker_lost', 'The worker that ran it is gone or out of reach, so it goes on elsewhere.', { passing: true });
  }
}

/** Calls between a cluster's processes. They arrive once and in order, and fail only when a lease ends. */
export class Calls extends EventEmitter<{ lost: [Address] }> {
  private handlers: Handlers = {};
  private readonly peers = new Map<Address, Peer>();
  private lastCall = 0;
  private isClosed = false;

  constructor(
    private readonly streams: Streams,
    private readonly members: Members,
    private readonly secret: Buffer,
  ) {
    super();
    this.setMaxListeners(0);
    streams.connection.subscribe(streams.subject('post', members.id, '*'), {
      callback: (error, message) => void (error || this.receive(message)),
    });
    members.on('lapsed', () => this.drop(() => true));
    members.on('looked', (at) => this.drop((address, { link }) => !members.has(address) && link.openedAt < at));
  }

  handle(handlers: Handlers): void {
    this.handlers = { ...this.handlers, ...handlers };
  }

  call<Called extends Name>(to: Address, name: Called, argument: Argument<Called>): Promise<Answer<Called>> {
    return new Promise((resolve, reject) => {
      const peer = this.peer(to);
      if (!peer) throw new PeerLost();
      peer.link.send(encode({ name, argument, call: ++this.lastCall } satisfies Message));
      peer.waiting.set(this.lastCall, { resolve, reject });
    });
  }

  /** A call whose outcome is of no interest. */
  tell<Called extends Name>(to: Address, name: Called, argument: Argument<Called>): void {
    this.peer(to)?.link.send(encode({ name, argument } satisfies Message));
  }

  close(): void {
    this.isClosed = true;
    this.drop(() => true);
  }

  private peer(to: Address): Peer | undefined {
    const { streams, members, secret } = this;
    const from = members.address;
    if (!from || this.isClosed || members.hasDeparted(to)) return undefined;
    const known = this.peers.get(to);
    if (known) return known;
    const label = { from, to, link: randomBytes(12).toString('base64url') };
    const subject = streams.subject('post', to);
    const transmit = async (number: number, frame: Buffer[]): Promise<void> => {
      const sealed = seal(secret, { ...label, number }, frame);
      await streams.connection.request(subject, sealed, { timeout: FRAME_MS });
      release(sealed);
    };
    const peer: Peer = {
      link: new Link(streams.messageBytes, transmit, (message) => void this.deliver(to, peer, message)),
      waiting: new Map(),
    };
    this.peers.set(to, peer);
    return peer;
  }

  private receive(message: Msg): void {
    const opened = unseal(this.secret, message.data);
    const peer = opened && opened.to === this.members.address && this.peer(opened.from);
    if (!peer) return;
    message.respond();
    peer.link.receive(opened.number, opened.frame);
  }

  private async deliver(from: Address, { link, waiting }: Peer, bytes: Buffer): Promise<void> {
    const message = decode(bytes) as Message;
    if ('answers' in message) {
      const { answers, value, fault } = message;
      if (fault) waiting.get(answers)?.reject(errorOf(fault));
      else waiting.get(answers)?.resolve(value as never);
      return void waiting.delete(answers);
    }
    const { name, argument, call } = message;
    try {
      const value = await this.handlers[name]?.(argument as never, from);
      if (call) link.send(encode({ answers: call, value } satisfies Message));
    } catch (error) {
      if (call) link.send(encode({ answers: call, fault: StageFault.from(error, '').report } satisfies Message));
    }
  }

  private drop(isLost: (address: Address, peer: Peer) => boolean): void {
    for (const [address, peer] of [...this.peers]) {
      if (!isLost(address, peer) || !this.peers.delete(address)) continue;
      peer.link.close();
      for (const { reject } of peer.waiting.values()) reject(new PeerLost());
      this.emit('lost', address);
    }
  }
}

function errorOf(report: FaultReport): Error {
  return report.processor ? new StageFault(report) : new Fault(report.code, report.message, report);
}
