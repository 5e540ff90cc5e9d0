import { setTimeout as sleep } from 'node:timers/promises';
import type { Consumer, JsMsg } from '@nats-io/jetstream';
import { Signal } from '../runtime/signal.ts';
import type { Cluster } from './cluster.ts';
import type { Ticket } from './protocol.ts';
import { WORKERS } from './streams.ts';

const PULL_MS = 2000;
const AGAIN_MS = 250;

/** Takes tickets from the work queue while the worker has room, and acknowledges each once its result is handed in. */
export class TicketTaker {
  private readonly held = new Set<JsMsg>();
  private readonly wakeUp = new Signal();
  private isStopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly slots: number,
  ) {}

  async start(): Promise<void> {
    const { streams } = this.cluster;
    void this.keepTaking(await streams.ask(() => streams.client.consumers.get(streams.name('work'), WORKERS)));
  }

  stop(): void {
    this.isStopped = true;
    this.wakeUp.notify();
  }

  private async keepTaking(consumer: Consumer): Promise<void> {
    while (!this.isStopped) {
      if (this.held.size >= this.slots || !this.cluster.members.address) await this.wakeUp.wait(AGAIN_MS);
      else {
        const message = await consumer.next({ expires: PULL_MS }).catch(() => sleep(AGAIN_MS));
        // An acknowledgement fails only on a closed connection, and then JetStream delivers the ticket again.
        if (message) this.work(message).catch(() => {});
      }
    }
  }

  private async work(message: JsMsg): Promise<void> {
    this.held.add(message);
    const timer = setInterval(() => message.working(), this.cluster.members.leaseMs / 4);
    const isDone = await this.claim(message).catch(() => false);
    clearInterval(timer);
    this.held.delete(message);
    this.wakeUp.notify();
    if (isDone) message.ack();
    else message.nak(AGAIN_MS);
  }

  private async claim(message: JsMsg): Promise<boolean> {
    const { members, calls } = this.cluster;
    const { issuer, task } = message.json<Ticket>();
    if (!members.has(issuer) && !members.hasDeparted(issuer)) await members.look();
    // The task is still in the flow's queue, and whoever runs the flow next issues it again.
    if (!members.has(issuer)) return true;
    return !this.isStopped && calls.call(issuer, 'claim', task);
  }
}
