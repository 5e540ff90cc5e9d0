import { RecordError } from '@millrace/records';
import { parseRdf } from '@millrace/records/rdf';
import { type Context, Fault } from '@millrace/sdk';
import { DUPLICATE_KEY } from '@millrace/sdk/kit/mongo/faults';
import { awaitEarlierWrites } from '@millrace/sdk/kit/mongo/write-concern';
import type { Message } from '../sds/message.ts';
import { descriptionText, timestampPathOf } from '../sds/metadata.ts';
import type { StoreConfig } from '../store-settings.ts';
import { BatchPlan, type Outcome } from './batch-plan.ts';
import type { IndexWrite } from './bucket.ts';
import { type Collections, ensureIndexes, findByIds, StoreConnection } from './collections.ts';
import { checkSize, STREAM_TYPE } from './layout.ts';
import { byNumber, isWaitingPage, plainRelation, type StreamFacts, StreamTree } from './stream-tree.ts';

const ATTEMPTS = 5;
/** Members that are moved in one go once their metadata has come. */
const REFILED_AT_ONCE = 4000;

/** Another writer has changed a document since it was read. */
class Overtaken extends Error {}

const isOvertaken = (error: unknown): boolean =>
  error instanceof Overtaken || (error as { code?: unknown }).code === DUPLICATE_KEY;

/** Stores SDS messages. All that it knows is in MongoDB, so it goes on alike after a restart. */
export class StreamWriter {
  private readonly connection: StoreConnection;
  private isPrepared = false;
  /** Finding these takes a scan of the stream's buckets. A root never changes, and nothing waits once it is settled. */
  private readonly roots = new Map<string, string>();
  private readonly settled = new Set<string>();

  constructor(
    private readonly config: StoreConfig,
    private readonly context: Context,
  ) {
    this.connection = new StoreConnection(config, context, true);
  }

  /** Calls must not overlap. When it returns, the messages are durable. */
  write(messages: readonly Message[]): Promise<Outcome> {
    return this.connection.use(async (collections) => {
      for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
        try {
          return await this.attempt(messages, collections);
        } catch (error) {
          if (!isOvertaken(error)) throw error;
        }
      }
      throw new Fault('stream_contended', 'Another writer keeps changing the same buckets.', { passing: true });
    });
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private async attempt(messages: readonly Message[], collections: Collections): Promise<Outcome> {
    if (!this.isPrepared) {
      await ensureIndexes(collections);
      await awaitEarlierWrites(collections.data, collections.data.db);
    }
    this.isPrepared = true;
    const refused = await this.describe(messages, collections);
    const streams = new Set<string>();
    for (const message of messages) {
      for (const { id } of message.streams) streams.add(id);
      for (const { stream } of message.records) streams.add(stream);
      for (const { stream } of message.buckets) streams.add(stream);
    }
    const trees = new Map<string, StreamTree>();
    for (const facts of await this.factsOf(streams, collections)) {
      if (facts.isKnown && !this.settled.has(facts.id)) await this.settle(facts, collections);
      trees.set(facts.id, new StreamTree(facts, this.config.pageSize, collections.index));
    }
    const plan = new BatchPlan(trees, collections, Date.now());
    await plan.add(messages.filter((message) => !refused.has(message)));
    await this.carryOut(plan, collections);
    for (const [message, error] of refused) plan.outcome.failures.set(message, error);
    return plan.outcome;
  }

  /** Stores the metadata, and answers with the messages in which it is too large. */
  private async describe(messages: readonly Message[], { meta }: Collections): Promise<Outcome['failures']> {
    const refused: Outcome['failures'] = new Map();
    const latest = new Map<string, string>();
    for (const message of messages) {
      try {
        for (const stream of message.streams) {
          const value = descriptionText(stream);
          checkSize(`The metadata of <${stream.id}>`, value);
          latest.set(stream.id, value);
        }
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        refused.set(message, error);
      }
    }
    for (const [id, value] of latest)
      await meta.updateOne({ type: STREAM_TYPE, id }, { $set: { value } }, { upsert: true });
    return refused;
  }

  private async factsOf(streams: Set<string>, { meta, index }: Collections): Promise<StreamFacts[]> {
    const isByTime = this.config.timestampFragmentation;
    const found = isByTime ? await findByIds(meta, streams, { type: STREAM_TYPE }) : [];
    const values = new Map(found.map(({ id, value }) => [id, value]));
    const facts: StreamFacts[] = [];
    for (const id of streams) {
      const value = values.get(id);
      const rootId =
        this.roots.get(id) ?? (await index.findOne({ streamId: id, root: true }, { projection: { id: 1 } }))?.id;
      if (rootId !== undefined) this.roots.set(id, rootId);
      const path = value === undefined ? undefined : timestampPathOf({ id, quads: parseRdf(value) });
      facts.push({ id, isKnown: !isByTime || value !== undefined, path, rootId });
    }
    return facts;
  }

  /** Moves the members that came before the metadata to where they belong. It adds before it removes, and can be repeated. */
  private async settle(facts: StreamFacts, collections: Collections): Promise<void> {
    const { index } = collections;
    const streamId = facts.id;
    const step = async (work: (plan: BatchPlan, tree: StreamTree) => Promise<unknown>): Promise<void> => {
      const tree = new StreamTree(facts, this.config.pageSize, index);
      const plan = new BatchPlan(new Map([[streamId, tree]]), collections, Date.now());
      await work(plan, tree);
      await this.carryOut(plan, collections);
    };
    const waiting = await index
      .find({ streamId, waitsUnder: { $exists: true } }, { projection: { id: 1, waitsUnder: 1, immutable: 1 } })
      .toArray();
    waiting.sort((a, b) => byNumber(a.id, b.id));
    for (const parent of new Set(waiting.map(({ waitsUnder }) => waitsUnder as string))) {
      const holders = waiting.filter(({ waitsUnder }) => waitsUnder === parent);
      const pages = holders.flatMap(({ id }) => (isWaitingPage(id) ? id : []));
      const isClosed =
        (await index.findOne({ streamId, id: parent, immutable: true }, { projection: { id: 1 } })) !== null;
      // A closed bucket keeps what it has.
      const moving = isClosed ? [] : facts.path ? holders.map(({ id }) => id) : pages;
      let members: string[] = [];
      for (const id of moving) {
        members = members.concat((await index.findOne({ streamId, id }))?.members ?? []);
        while (members.length >= (id === moving.at(-1) ? 1 : REFILED_AT_ONCE)) {
          const some = members.splice(0, REFILED_AT_ONCE);
          await step((plan, tree) => plan.refile(tree, parent, some));
        }
      }
      await step(async (_, tree) => {
        await tree.load([parent]);
        const bucket = tree.bucket(parent);
        if (moving.includes(parent)) bucket.removeMembers([...bucket.members]);
        if (bucket.get('waitsUnder') !== undefined) bucket.set('waitsUnder', undefined);
        const links = [...bucket.relations.values()].filter((it) => isWaitingPage(it.bucket) && !isClosed);
        for (const link of links) bucket.unlink(plainRelation(link.bucket));
      });
      if (isClosed || pages.length === 0) continue;
      // Sections first, so that a crash leaves no link to a deleted page.
      const start = (pages[0] as string).replace(/[\d-]+\/$/, '');
      const under = { $gte: start, $lt: `${start}~` };
      await index.deleteMany({ streamId, id: under, waitsUnder: { $exists: false } });
      await index.deleteMany({ streamId, id: under });
    }
    this.settled.add(streamId);
  }

  /** Members come first, then the buckets that list them, then the links to those. */
  private async carryOut(plan: BatchPlan, { data, index }: Collections): Promise<void> {
    const { signal } = this.context;
    const noted = Array.from(plan.renoted, ({ id, pages }) => ({
      updateOne: { filter: { id }, update: { $set: { pages } } },
    }));
    signal.throwIfAborted();
    if (plan.inserted.size > 0)
      await data.insertMany([...plan.inserted], { ordered: false, forceServerObjectId: true });
    if (noted.length > 0) await data.bulkWrite(noted, { ordered: false });

    const now = Date.now();
    const [updates, inserts, links, parents]: [IndexWrite[], IndexWrite[], IndexWrite[], IndexWrite[]] = [
      [],
      [],
      [],
      [],
    ];
    for (const bucket of [...plan.trees.values()].flatMap((tree) => tree.inOrder())) {
      const [first, second] = bucket.writes(now);
      if (first) (bucket.stored ? updates : inserts).push(first);
      // A parent notes how far its paging has come, which must not be ahead of its sections.
      if (second) (bucket.get('paging') ? parents : links).push(second);
    }
    for (const writes of [updates, inserts, links, parents]) {
      if (writes.length === 0) continue;
      signal.throwIfAborted();
      const { matchedCount, insertedCount } = await index.bulkWrite(writes, { ignoreUndefined: true });
      if (matchedCount + insertedCount < writes.length) throw new Overtaken();
    }
    for (const [code, message] of plan.outcome.warnings) this.context.warn(code, message);
    for (const name of [data, index]) this.context.markWritten(`mongodb:${name.collectionName}`);
  }
}
