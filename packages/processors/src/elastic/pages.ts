// The two ways through many hits: a point in time, which can be taken up again, and a scroll, which every server has.
import { getIn, type JsonObject, parseJson, stringify, type Value } from '@millrace/records';
import { type ElasticClient, listAt } from './client.ts';

/** How long the server keeps a search while a full queue or an interruption holds it up. */
const KEEP_ALIVE = '1h';
const WHOLE = 'allow_partial_search_results=false';

const POINTS_IN_TIME = {
  elasticsearch: { path: '_pit', options: '', idField: 'id', sort: ['_shard_doc'] },
  opensearch: {
    path: '_search/point_in_time',
    options: '&allow_partial_pit_creation=false',
    idField: 'pit_id',
    // Without `_doc` it looks at every hit again for each page. Its `_shard_doc` repeats from one index to the next.
    sort: ['_doc', '_shard_doc', '_index'],
  },
};

/** `after` is the last hit's sort values as JSON text, since they may be beyond a double. */
export type Bookmark = { server: keyof typeof POINTS_IN_TIME; id: string; after?: string };

export interface Pages {
  next(): Promise<Value | undefined>;
  /** Where to go on behind the last page, if that can be done. */
  readonly bookmark?: Bookmark;
  /** Has the server forget the search. It takes a client of its own, since it is also done after Stop. */
  release(client: ElasticClient): Promise<unknown>;
}

function search(client: ElasticClient, path: string, body: JsonObject): Promise<Value | undefined> {
  return body._source === undefined ? client.readWhole(path, body) : client.call('POST', path, body);
}

export class Scroll implements Pages {
  private id: Value | undefined;

  constructor(
    private readonly client: ElasticClient,
    private readonly body: JsonObject,
  ) {}

  async next(): Promise<Value | undefined> {
    const { client, id } = this;
    const page = await (id === undefined
      ? search(client, `${client.index}/_search?scroll=${KEEP_ALIVE}&${WHOLE}`, { sort: ['_doc'], ...this.body })
      : client.call('POST', '_search/scroll', { scroll: KEEP_ALIVE, scroll_id: id }));
    this.id = getIn(page, ['_scroll_id']) ?? id ?? null;
    return page;
  }

  async release(client: ElasticClient): Promise<void> {
    if (this.id) await client.attempt('DELETE', '_search/scroll', { scroll_id: [this.id] });
  }
}

export class PointInTime implements Pages {
  constructor(
    private readonly client: ElasticClient,
    private readonly body: JsonObject,
    public bookmark: Bookmark,
  ) {}

  /** Undefined if the server has none to give, for any reason but that it is busy or down. */
  static async open(client: ElasticClient, body: JsonObject): Promise<PointInTime | undefined> {
    for (const [server, { path, options, idField }] of Object.entries(POINTS_IN_TIME)) {
      const request = `${client.index}/${path}?keep_alive=${KEEP_ALIVE}${options}`;
      const { answer, refusal } = await client.attempt('POST', request);
      if (refusal && client.fault(refusal).passing) throw client.fault(refusal);
      const id = getIn(answer, [idField]);
      if (typeof id === 'string') return new PointInTime(client, body, { server, id } as Bookmark);
    }
    return undefined;
  }

  async next(): Promise<Value | undefined> {
    const { server, id, after } = this.bookmark;
    const page = await search(this.client, `_search?${WHOLE}`, {
      ...this.body,
      pit: { id, keep_alive: KEEP_ALIVE },
      sort: POINTS_IN_TIME[server].sort,
      track_total_hits: false,
      ...(after && { search_after: parseJson(after) }),
    });
    const last = listAt(page, 'hits', 'hits').at(-1);
    this.bookmark = {
      server,
      id: String(getIn(page, ['pit_id']) ?? id),
      after: last ? stringify(last.get('sort')) : after,
    };
    return page;
  }

  release(client: ElasticClient): Promise<unknown> {
    const { path, idField } = POINTS_IN_TIME[this.bookmark.server];
    return client.attempt('DELETE', path, { [idField]: this.bookmark.id });
  }
}
