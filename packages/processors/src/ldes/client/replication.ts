import { setTimeout as sleep } from 'node:timers/promises';
import { isIri, type Quad, type Term, textOf, toNQuads } from '@millrace/records/rdf';
import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import { withinTimerLimit } from '@millrace/sdk/kit/async/timer-limit';
import type { Received } from '@millrace/sdk/kit/http/received';
import type { ClientConfig } from '../ldes-client.ts';
import { Heap } from './heap.ts';
import { type Page, PageFetcher } from './page.ts';
import { type OpenPage, Progress } from './progress.ts';
import { bySequence, EARLIEST, type Member, Stream, viewOf } from './stream.ts';

const DEFAULT_POLL_MS = 60_000;
const SHORTEST_POLL_MS = 100;
const FETCHED_AHEAD = 4;
const CHUNK_CHARACTERS = 2 ** 20;

/** A page that was fetched, until all its members are emitted. */
interface Visit {
  open: OpenPage;
  isClosed: boolean;
  etag: string | undefined;
  membersLeft: number;
}

/** One walk over the pages that may have changed. */
class Pass {
  private readonly frontier = new Heap<OpenPage>();
  private readonly members = new Heap<[Member, Visit]>(([a], [b]) => (this.config.ordered ? bySequence(a, b) : 0));
  private readonly queued = new Set<string>();
  private readonly fetching = new Map<string, Promise<Page>>();
  private lines = '';
  private received: Required<Received> = { messages: [], unreadable: [] };
  private pages = 0;

  constructor(
    private readonly config: ClientConfig,
    private readonly context: SourceContext,
    private readonly fetcher: PageFetcher,
    private readonly stream: Stream,
    private readonly progress: Progress,
  ) {}

  async *chunks(rootUrl: string, root: Page): AsyncIterable<Chunk> {
    this.fetching.set(rootUrl, Promise.resolve(root));
    for await (const open of this.progress.openPages()) this.enqueue(open);
    await this.discover(rootUrl, EARLIEST);
    for (let open = this.next(); open; open = this.next()) {
      await this.visit(open);
      while (this.isNextMemberDue()) {
        await this.emit(...(this.members.pop() as [Member, Visit]));
        if (this.lines.length >= CHUNK_CHARACTERS) yield this.take();
      }
      if (this.lines !== '' || this.received.unreadable.length > 0) yield this.take();
    }
    yield this.take(1);
  }

  /** In order, a member waits until no page that is still to come can have an earlier one. */
  private isNextMemberDue(): boolean {
    const rank = this.members.lowestRank;
    const horizon = this.config.ordered ? this.frontier.lowestRank : Number.POSITIVE_INFINITY;
    // Such a page may have a member of the same rank that is earlier in the sequence.
    return rank < horizon || (rank === horizon && Number.isFinite(rank) && !this.stream.sequencePath);
  }

  private enqueue(open: OpenPage): void {
    this.queued.add(open.url);
    this.frontier.push(open.bound, open);
  }

  private async discover(url: string, bound: number): Promise<void> {
    if (this.queued.has(url) || (await this.progress.isClosed(url))) return;
    this.progress.open({ url, bound });
    this.enqueue({ url, bound });
  }

  private next(): OpenPage | undefined {
    for (const [at, { url, etag }] of this.frontier.upcoming(FETCHED_AHEAD).entries()) {
      if (this.fetching.has(url) || (at > 0 && this.fetching.size >= 2 * FETCHED_AHEAD)) continue;
      const page = this.fetcher.fetch(url, etag);
      // Its failure is reported when its turn comes.
      page.catch(() => {});
      this.fetching.set(url, page);
    }
    return this.frontier.pop();
  }

  private async visit(open: OpenPage): Promise<void> {
    const { stream, progress } = this;
    const page = await (this.fetching.get(open.url) as Promise<Page>);
    this.fetching.delete(open.url);
    this.pages++;
    if (page.status === 304) return;
    if (page.status === 404) {
      throw new Fault(
        'ldes_dead_link',
        `The stream links to ${open.url}, which does not exist (404), so members would be missed. If it is gone for good, the server must answer 410.`,
      );
    }
    if (page.status === 410) return progress.drop(open.url);

    for (const [url, bound] of stream.linksIn(page, open.url)) await this.discover(url, Math.max(bound, open.bound));
    const visit = { open, isClosed: stream.isClosed(page, open.url), etag: page.etag, membersLeft: 0 };
    const listed = new Set(stream.membersIn(page));
    for (const node of listed) {
      const own = stream.quadsOf(node, page, listed);
      const id = isIri(node) ? textOf(node) : `${page.url} ${own.map((quad) => quad.filter((it) => it[0] !== '_'))}`;
      if (await progress.hasEmitted(id)) continue;
      const quads = own.length === 0 && isIri(node) ? await this.dereference(node) : own;
      if (!quads) {
        // It fails once, and is looked for again in each pass.
        Object.assign(visit, { isClosed: false, etag: undefined });
        if (!(await progress.hasEmitted(`missing ${id}`))) this.refuse(id, node, [], page, `missing ${id}`);
      } else if (isIri(node) && quads.length > 0) {
        const member = stream.member(node, quads);
        this.members.push(this.config.ordered ? member.rank : 0, [member, visit]);
        visit.membersLeft++;
      } else this.refuse(id, node, quads, page);
    }
    if (visit.membersLeft === 0) this.finish(visit);
  }

  /** A member that its page only lists is at its own address. Undefined if that answers 404. */
  private async dereference(node: Term): Promise<Quad[] | undefined> {
    try {
      const { status, graph } = await this.fetcher.fetch(textOf(node));
      return status === 404 ? undefined : graph.closure(node);
    } catch (error) {
      // A refusal, such as 401, says nothing of the member, which must not count as read.
      if (error instanceof Fault && !error.passing && error.code !== 'http_status') return [];
      throw error;
    }
  }

  private refuse(id: string, node: Term, quads: Quad[], { url }: Page, noted = id): void {
    const [code, message] = isIri(node)
      ? ['member_without_data', `Neither ${url} nor its own address has statements about ${node}.`]
      : ['member_without_iri', `A member of ${url} has no IRI.`];
    const record = JSON.stringify(isIri(node) ? { id } : { rdf: toNQuads(quads) });
    this.received.unreadable.push([record, { 'error.code': code, 'error.message': this.context.conceal(message) }]);
    this.progress.noteEmitted(noted);
  }

  private async emit({ id, json }: Member, visit: Visit): Promise<void> {
    // It may be in several of the pages that are held.
    if (!(await this.progress.hasEmitted(id))) {
      this.progress.noteEmitted(id);
      this.lines += `${json}\n`;
      const page = this.context.conceal(visit.open.url);
      const last = this.received.messages.at(-1);
      if (last?.[1]['ldes.page'] === page) last[0]++;
      else this.received.messages.push([1, { 'ldes.page': page }]);
    }
    if (--visit.membersLeft === 0) this.finish(visit);
  }

  private finish({ open: { url, bound }, isClosed, etag }: Visit): void {
    if (isClosed) this.progress.close({ url, bound });
    else this.progress.open({ url, bound, ...(etag && { etag }) });
  }

  private take(passes = 0): Chunk {
    const chunk = {
      bytes: Buffer.from(this.lines),
      detail: this.received,
      position: this.progress.firing,
      counts: { pages: this.pages, passes },
    };
    this.lines = '';
    this.received = { messages: [], unreadable: [] };
    this.pages = 0;
    return chunk;
  }
}

async function found(fetcher: PageFetcher, url: string): Promise<Page> {
  const page = await fetcher.fetch(url);
  if (page.status === 200) return page;
  throw new Fault('ldes_not_found', `There is no stream at ${page.url}: the server answered ${page.status}.`);
}

export async function* replicate(config: ClientConfig, context: SourceContext): AsyncIterable<Chunk> {
  const progress = await Progress.load(config.url, context);
  const fetcher = new PageFetcher(config, context);
  try {
    for (;;) {
      const entry = await found(fetcher, config.url);
      const view = viewOf(entry);
      const root = view.root === entry.url ? entry : await found(fetcher, view.root);
      const stream = new Stream(view.stream, [entry, root]);
      if (config.ordered && !stream.timestampPath && !stream.sequencePath) {
        throw new Fault(
          'no_timestamp_path',
          `${entry.url} has no ldes:timestampPath or ldes:sequencePath, so it has no order. Turn that setting off.`,
        );
      }
      yield* new Pass(config, context, fetcher, stream, progress).chunks(view.root, root);
      if (!config.follow || context.sampling) return;
      const wait = Math.max(config.pollInterval ?? stream.pollMs ?? DEFAULT_POLL_MS, SHORTEST_POLL_MS);
      await sleep(withinTimerLimit(wait), undefined, { signal: context.signal });
    }
  } finally {
    await fetcher.close();
  }
}
