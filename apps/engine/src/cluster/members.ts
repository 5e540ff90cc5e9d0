import { EventEmitter } from 'node:events';
import type { WorkerStatus } from '@millrace/flow/api';
import { Fault } from '@millrace/sdk';
import { Signal } from '../runtime/signal.ts';
import { NATS_FULL } from './patiently.ts';
import type { Streams } from './streams.ts';

const RENEWALS_PER_LEASE = 5;
const LOOK_EVERY_MS = 500;
/** A process stops this early, for the clocks' sake and for what it has already sent. */
const MARGIN = 0.1;
const DEPARTED_KEPT = 10_000;

/** A process for as long as its lease is unbroken: `MEMBER.NUMBER`. */
export type Address = string;

/** What a worker says of itself whenever it renews its lease. Its `alone` names flows by their keys. */
export interface WorkerCard extends Omit<WorkerStatus, 'id'> {
  processors: string[];
  services: string[];
}

/**
 * This process's lease, and who else has one. A lease is a message in a stream that deletes it after the lease's
 * length, so JetStream alone decides who is gone.
 */
export class Members extends EventEmitter<{ lapsed: []; joined: []; looked: [startedAt: number] }> {
  /** A worker's card is as it was first seen. */
  private roster = new Map<Address, WorkerCard | undefined>();
  private readonly departed = new Set<Address>();
  private lease: { address: Address; since: number; monotonicEnd: number; wallEnd: number } | undefined;
  private number = 0;
  private card: () => WorkerCard | undefined = () => undefined;
  private looking: Promise<void> = Promise.resolve();
  private readonly renewal = new Signal();
  private readonly outlook = new Signal();
  private renewing: Promise<void> | undefined;
  private isClosed = false;
  /** Given while JetStream has no room for leases, so that all of them end. */
  shortage: Fault | undefined;

  constructor(
    private readonly streams: Streams,
    readonly id: string,
    readonly leaseMs: number,
  ) {
    super();
    this.setMaxListeners(0);
  }

  /** Undefined while it has no lease. Asking notices a lapse, since after a pause I/O is handled before any timer. */
  get address(): Address | undefined {
    if (this.lease && this.leftMs() === 0) this.lapse();
    return this.lease?.address;
  }

  /** The monotonic clock stands still while a machine is suspended, so the wall clock counts too. */
  leftMs(): number {
    const { monotonicEnd = 0, wallEnd = 0 } = this.lease ?? {};
    return Math.max(0, Math.min(monotonicEnd - performance.now(), wallEnd - Date.now()));
  }

  /** For an error of work on a worker: a full store, if that is why workers are gone. */
  causeOf<Given>(error: Given): Given | Fault {
    return (error instanceof Fault && error.passing && this.shortage) || error;
  }

  has(address: Address): boolean {
    return this.roster.has(address);
  }

  hasDeparted(address: Address): boolean {
    return this.departed.has(address);
  }

  addresses(): Address[] {
    return [...this.roster.keys()];
  }

  workers(): [Address, WorkerCard][] {
    return [...this.roster].filter((entry): entry is [Address, WorkerCard] => entry[1] !== undefined);
  }

  /** Takes a lease and keeps it. After a lapse it takes another, with a new address. */
  async join(card?: () => WorkerCard): Promise<void> {
    if (card) this.card = card;
    await this.streams.ask(() => this.renew());
    await this.streams.ask(() => this.look());
    this.renewing = this.repeat(this.renewal, this.leaseMs / RENEWALS_PER_LEASE, () => this.renew());
    void this.repeat(this.outlook, LOOK_EVERY_MS, () => this.look());
  }

  /** Brings the roster up to a moment after this call. */
  look(): Promise<void> {
    this.looking = this.looking.catch(() => {}).then(() => this.readRoster());
    return this.looking;
  }

  /** Its latest card: null if its lease has ended, and undefined if it is no worker. */
  async cardOf(address: Address): Promise<WorkerCard | undefined | null> {
    const { streams } = this;
    const last_by_subj = streams.subject('leases', address);
    const message = await streams.manager.streams.getMessage(streams.name('leases'), { last_by_subj });
    return message ? message.json<{ card?: WorkerCard }>().card : null;
  }

  /** Gives the lease back, so that nobody has to wait for its end. */
  async leave(): Promise<void> {
    const { streams } = this;
    this.isClosed = true;
    this.renewal.notify();
    this.outlook.notify();
    await this.renewing;
    const filter = streams.subject('leases', this.id, '*');
    if (this.lease) await streams.manager.streams.purge(streams.name('leases'), { filter }).catch(() => {});
    this.lease = undefined;
  }

  private async repeat(wakeUp: Signal, everyMs: number, work: () => Promise<void>): Promise<void> {
    for (await wakeUp.wait(everyMs); !this.isClosed; await wakeUp.wait(everyMs)) await work().catch(() => {});
  }

  private async renew(): Promise<void> {
    const { streams, leaseMs } = this;
    const held = this.address;
    const address = held ?? `${this.id}.${++this.number}`;
    const length = leaseMs * (1 - MARGIN);
    const ends = { monotonicEnd: performance.now() + length, wallEnd: Date.now() + length };
    const content = JSON.stringify({ card: this.card() });
    try {
      await streams.client.publish(streams.subject('leases', address), content, { timeout: leaseMs / 3, retries: 1 });
      this.shortage = undefined;
    } catch (error) {
      const fault = streams.faultOf(error as Error);
      this.shortage = fault.code === NATS_FULL ? fault : undefined;
      throw error;
    }
    if (this.address !== held) return;
    this.lease = { address, since: this.lease?.since ?? performance.now(), ...ends };
    if (!held) this.emit('joined');
  }

  private lapse(): void {
    if (!this.lease) return;
    this.lease = undefined;
    this.emit('lapsed');
    this.renewal.notify();
  }

  private async readRoster(): Promise<void> {
    const { streams } = this;
    const startedAt = performance.now();
    const subjects_filter = streams.subject('leases', '>');
    const { state, cluster } = await streams.manager.streams.info(streams.name('leases'), { subjects_filter });
    if (cluster?.replicas?.length && !cluster.leader) throw new Error('the leases have no leader');
    const addresses = Object.keys(state.subjects ?? {}).map((subject) => subject.slice(subjects_filter.length - 1));
    const entries = await Promise.all(
      addresses.map(async (it) => [it, this.has(it) ? this.roster.get(it) : await this.cardOf(it)] as const),
    );
    const roster = new Map(entries.filter((entry): entry is [Address, WorkerCard | undefined] => entry[1] !== null));
    for (const address of this.roster.keys()) if (!roster.has(address)) this.departed.add(address);
    for (const address of this.departed) if (this.departed.size > DEPARTED_KEPT) this.departed.delete(address);
    // One that was given up for gone may still wait for an answer. A new address makes both sides start afresh.
    const returned = [...roster.keys()].filter((address) => this.departed.delete(address));
    const isOverlooked = this.lease && this.lease.since < startedAt && !roster.has(this.lease.address);
    this.roster = roster;
    if (returned.length > 0 || isOverlooked) this.lapse();
    this.emit('looked', startedAt);
  }
}
