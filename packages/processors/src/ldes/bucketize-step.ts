import { type Json, RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { iri, relabelled, toNQuads } from '@millrace/records/rdf';
import type { Count, OwnedStep, State } from '@millrace/sdk';
import { digest } from '@millrace/sdk/kit/values/value-key';
import { type Branch, byPeriod, byValue } from './branches.ts';
import { childId, ROOT } from './bucket-ids.ts';
import type { BucketizeConfig } from './bucketize.ts';
import { Pager, type Pages } from './pager.ts';
import { type Described, pathThrough } from './sds/described.ts';
import { type BucketChange, BucketChanges, type Message, type SdsRecord } from './sds/message.ts';
import { timestampPathOf } from './sds/metadata.ts';
import { messageOf } from './sds/record.ts';
import { timestampOf } from './sds/time.ts';
import { messageText } from './sds/write-message.ts';

/** What was decided for a member, which it is told again if it comes again. */
interface Placement {
  buckets: string[];
  changes?: BucketChange[];
}

interface Route {
  record: SdsRecord;
  ways: Branch[][];
  path: Described | undefined;
  instant: number | undefined;
}

export class BucketizeStep implements OwnedStep {
  /** What this batch has read of the state, and the keys that it has changed. */
  private readonly known = new Map<string, unknown>();
  private readonly changed = new Set<string>();
  private readonly valuePath: Described | undefined;
  private readonly timestampPath: Described | undefined;

  constructor(
    private readonly config: BucketizeConfig,
    private readonly state: State,
  ) {
    this.valuePath = config.path && pathThrough(config.path);
    this.timestampPath = config.timestampPath === undefined ? undefined : pathThrough([config.timestampPath]);
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    this.known.clear();
    this.changed.clear();
    for (let index = 0; index < batch.size; index++) {
      try {
        const message = messageOf(batch, index);
        for (const stream of message.streams) this.set(`path ${stream.id}`, timestampPathOf(stream) ?? null);
        if (message.records.length === 0) continue;
        const described = toNQuads(
          relabelled(
            message.streams.flatMap(({ quads }) => quads),
            'meta',
          ),
        );
        batch.setText(index, 'rdf', JSON.stringify(described + (await this.bucketed(message, count))));
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        batch.fail(index, error.code, error.message);
      }
    }
    for (const key of this.changed) this.state.set(key, this.known.get(key) as Json);
  }

  private async get<Stored>(key: string): Promise<Stored | undefined> {
    if (!this.known.has(key)) this.known.set(key, await this.state.get(key));
    return this.known.get(key) as Stored | undefined;
  }

  private set(key: string, value: unknown): void {
    this.known.set(key, value);
    this.changed.add(key);
  }

  private async bucketed({ records, buckets }: Message, count: Count): Promise<string> {
    if (buckets.length > 0 || records.some((record) => record.buckets.length > 0 || !record.quads)) {
      const message =
        'The message has buckets already. Send it straight to LdesIngest: one Bucketize both sorts and pages.';
      throw new RecordError('already_bucketed', message);
    }
    // Every record is checked before any is placed, since a link that goes to failure would be lost.
    const routes: Route[] = [];
    for (const record of records) routes.push(await this.routeOf(record));
    if (routes.length > 1) routes.sort((a, b) => (a.instant ?? 0) - (b.instant ?? 0));

    const placed: SdsRecord[] = [];
    const changes: BucketChange[] = [];
    for (const route of routes) {
      const { stream, member, quads } = route.record;
      const key = `member ${digest(`${stream} ${member}`)}`;
      const earlier = await this.get<Placement>(key);
      const placement = earlier ?? (await this.place(route, count));
      if (!earlier) this.set(key, placement);
      placed.push({ stream, member, quads, buckets: placement.buckets });
      changes.push(...(placement.changes ?? []));
    }
    return messageText(placed, changes);
  }

  private async routeOf(record: SdsRecord): Promise<Route> {
    const { stream, member, quads = [] } = record;
    const { by, period } = this.config;
    const path = this.timestampPath ?? (await this.get<Described | null>(`path ${stream}`)) ?? undefined;
    const instant = path && timestampOf(iri(member), quads, path);
    if (by === 'page') return { record, path, instant, ways: [[]] };
    if (by === 'subject') return { record, path, instant, ways: byValue(member, quads, this.valuePath as Described) };
    if (path && instant !== undefined) return { record, path, instant, ways: [byPeriod(instant, period, path)] };
    throw new RecordError(
      'no_timestamp_path',
      `No metadata has given <${stream}> a timestamp path. Set Timestamp property.`,
    );
  }

  private async place({ record: { stream }, ways, path, instant }: Route, count: Count): Promise<Placement> {
    const changes = new BucketChanges();
    const tree = {
      link: (from: string, relation: BucketChange['added'][number]) => changes.of(stream, from).added.push(relation),
      close: (id: string) => Object.assign(changes.of(stream, id), { immutable: true }),
    };
    const keyOf = (id: string): string => `bucket ${stream} ${id}`;
    const isNew = async (id: string): Promise<boolean> => {
      if (await this.get(keyOf(id))) return false;
      this.set(keyOf(id), {});
      return true;
    };
    if (await isNew(ROOT)) changes.of(stream, ROOT).isRoot = true;
    const buckets: string[] = [];
    for (const way of ways) {
      let parent = ROOT;
      for (const { segment, relations } of way) {
        const to = childId(parent, segment);
        if (await isNew(to)) for (const relation of relations) tree.link(parent, { ...relation, to });
        parent = to;
      }
      const pager = new Pager(
        { parent, pageSize: this.config.pageSize, path },
        tree,
        await this.get<Pages>(keyOf(parent)),
      );
      const series = pager.seriesFor(instant);
      if (series === 'late') count('late', 1);
      buckets.push(pager.idOf(series, pager.add(series, instant).number));
      this.set(keyOf(parent), pager.pages);
    }
    const list = changes.list();
    return list.length > 0 ? { buckets, changes: list } : { buckets };
  }
}
