import { setTimeout as sleep } from 'node:timers/promises';
import type { SourceContext } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import type { Inbox } from '@millrace/sdk/kit/messages/inbox';
import type { GroupListener, GroupOffset, KafkaClient, Offsets } from './client.ts';
import { causeOf } from './faults.ts';
import { Fetcher } from './fetcher.ts';
import type { ReadConfig } from './kafka-read.ts';
import type { KafkaMessage } from './page.ts';

const POLL_MS = 50;
/** The library joins again by itself after these. */
const REBALANCE_ERRORS = /^(REBALANCE_IN_PROGRESS|ILLEGAL_GENERATION|UNKNOWN_MEMBER_ID)$/;
const CLAIM = 'read by ';

/**
 * Reads a member's share of a topic. The offsets in the source's state are committed with the records, so they are
 * exact. The group's follow them, for other members and for whoever watches the lag.
 *
 * A rebalance does not wait for the flow's commits. So a member notes its name with the offsets of its partitions, and
 * the next one to get a partition waits until that note is gone.
 */
export class GroupReader implements GroupListener {
  /** The next offsets after what the flow has taken, and after what it has committed. */
  private taken: Offsets = new Map();
  private committed: Offsets = new Map();
  private lastCommit = Promise.resolve();
  private held: number[] = [];
  private generation = new AbortController();
  private heardAt = 0;
  private stateKey = '';
  /** Requests about the group's offsets, one at a time. */
  private turn: Promise<unknown> = Promise.resolve();
  private isReportDue = false;

  constructor(
    private readonly client: KafkaClient,
    private readonly inbox: Inbox<KafkaMessage>,
    private readonly settings: ReadConfig & { group: string },
    private readonly context: SourceContext,
    private readonly name: string,
    private readonly fail: (error: unknown) => void,
  ) {}

  async start(): Promise<void> {
    const { client, settings } = this;
    this.stateKey = `offsets ${await client.clusterId()} ${settings.topic} ${settings.group}`;
    const saved = ((await this.context.state.get(this.stateKey)) ?? []) as [number, number][];
    [this.taken, this.committed] = [new Map(saved), new Map(saved)];
    await client.join(this);
  }

  onTaken(messages: KafkaMessage[]): () => void {
    const moved: Offsets = new Map();
    for (const { partition, offset } of messages) moved.set(partition, offset + 1);
    for (const entry of moved) this.taken.set(...entry);
    this.context.state.set(this.stateKey, [...this.taken]);
    let resolve: () => void;
    this.lastCommit = new Promise((given) => {
      resolve = given;
    });
    return () => {
      for (const entry of moved) this.committed.set(...entry);
      resolve();
      this.report();
    };
  }

  onRebalancing(): void {
    this.generation.abort();
    this.inbox.discard(() => true);
  }

  onAssigned(partitions: number[]): void {
    this.onRebalancing();
    this.onHeartbeat();
    this.generation = new AbortController();
    const { signal } = this.generation;
    const { client, inbox, settings, context } = this;
    // After a long pause of this process, its partitions may be another's.
    const isMember = (): boolean => performance.now() - this.heardAt < settings.sessionTimeout;
    this.inTurn(() => this.takeOver(partitions, signal))
      .then((next) => new Fetcher(client, inbox, settings, context, isMember).run(next, signal))
      .catch((error) => {
        if (!signal.aborted && !REBALANCE_ERRORS.test(causeOf(error).type ?? '')) this.fail(error);
      });
  }

  onHeartbeat(): void {
    this.heardAt = performance.now();
  }

  onCrash(error: unknown): void {
    this.onRebalancing();
    this.fail(error);
  }

  /** Hands over its partitions. */
  async stop(): Promise<void> {
    const isSettled = !this.generation.signal.aborted;
    this.generation.abort();
    if (isSettled) await this.inTurn(() => this.commit(this.held, ''));
  }

  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  private async commit(partitions: number[], note: string): Promise<void> {
    const offsets = partitions.map((partition) => ({ partition, offset: this.committed.get(partition) ?? 0, note }));
    if (offsets.length > 0) await this.client.commit(offsets);
  }

  private report(): void {
    if (this.isReportDue) return;
    this.isReportDue = true;
    this.inTurn(async () => {
      this.isReportDue = false;
      if (!this.generation.signal.aborted) await this.commit(this.held, CLAIM + this.name);
    }).catch((error) => {
      if (!REBALANCE_ERRORS.test(causeOf(error).type ?? '')) this.onCrash(error);
    });
  }

  /** Gives up the partitions that went to others, and answers where to read its own. */
  private async takeOver(assigned: number[], signal: AbortSignal): Promise<Offsets> {
    const { client, committed, settings } = this;
    this.held = [];
    await abortable(this.lastCommit, signal);
    const own = CLAIM + this.name;
    let group = await client.groupOffsets(await client.partitions());
    const lost = [...group.values()].filter(({ partition, note }) => note === own && !assigned.includes(partition));
    const furthest = ({ partition, offset }: GroupOffset): number => Math.max(offset, committed.get(partition) ?? 0);
    signal.throwIfAborted();
    if (lost.length > 0) await client.commit(lost.map((it) => ({ ...it, offset: furthest(it), note: '' })));

    const isClaimed = (partition: number): boolean => {
      const note = group.get(partition)?.note ?? '';
      return note.startsWith(CLAIM) && note !== own;
    };
    // A member that was killed never takes its note away.
    for (
      const end = performance.now() + settings.sessionTimeout;
      assigned.some(isClaimed) && performance.now() < end;
    ) {
      await sleep(POLL_MS, undefined, { signal });
      group = await client.groupOffsets(assigned);
    }

    const unknown = assigned.filter((partition) => !group.has(partition));
    const starts = await client.offsetsAt(settings.from, unknown);
    signal.throwIfAborted();
    if (unknown.some((partition) => committed.has(partition))) this.warnOfForgetting();
    const next: Offsets = new Map();
    for (const partition of assigned) {
      const known = group.get(partition);
      const offset = known ? furthest(known) : (committed.get(partition) ?? starts.get(partition));
      if (offset === undefined) throw new Error(`Partition ${partition} has no leader`);
      next.set(partition, offset);
      committed.set(partition, offset);
    }
    await this.commit(assigned, own);
    signal.throwIfAborted();
    this.held = assigned;
    // A group forgets its offsets after days without a member, so the state needs them before any message comes.
    const moved = [...next].filter(([partition, offset]) => offset !== this.taken.get(partition));
    this.inbox.add(moved.map(([partition, offset]) => ({ partition, offset: offset - 1 })));
    this.context.inform(
      assigned.length > 0
        ? `Reading "${settings.topic}" in the group ${settings.group}: partitions ${assigned.toSorted((a, b) => a - b).join(', ')}.`
        : `Other members of the group ${settings.group} have all partitions of "${settings.topic}".`,
    );
    return next;
  }

  private warnOfForgetting(): void {
    const { group, topic } = this.settings;
    const advice = 'If the topic was made anew, choose another group to read it from its start.';
    const message = `The group ${group} has lost its offsets in "${topic}", so reading goes on from the flow's own.`;
    this.context.warn('group_offsets_lost', `${message} ${advice}`);
  }
}
