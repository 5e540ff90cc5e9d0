import {
  getIn,
  isNumber,
  parseValue,
  sameValue,
  stringify,
  toValue,
  type Value,
  type ValueObject,
} from '@millrace/records';
import { type MockServer, mockServer, type Received, type Responder } from './mock-server.ts';

type Index = Map<string, { source: ValueObject; version: number }>;
type Answer = [status: number, body: unknown];

const errorOf = (type: string, reason = type): object => ({ error: { type, reason } });
const NO_INDEX = errorOf('index_not_found_exception', 'no such index');

/** As much of Elasticsearch as the processors use. `elastic-contract.ts` holds it to what a real server does. */
class MockElastic {
  readonly indexes = new Map<string, Index>();
  private readonly scrolls = new Map<string, { hits: object[]; size: number }>();
  private readonly points = new Map<string, Index>();
  private version = 0;

  answer({ method, url, body }: Received): Answer {
    const [name = '', action] = url.replace(/\?.*/, '').slice(1).split('/').map(decodeURIComponent);
    const lines = body.toString().split('\n').filter(Boolean).map(parseValue) as ValueObject[];
    const [given = new Map()] = lines;
    const index = this.indexes.get(name);
    if (action === 'scroll') return method === 'DELETE' ? [200, {}] : this.page(String(given.get('scroll_id')));
    if (name === '_pit') return [this.points.delete(String(given.get('id'))) ? 200 : 404, {}];
    if (name === '_search') return this.searchPoint(given);
    if (action === '_bulk') return [200, { items: this.bulk(name, lines) }];
    if (action === '_mget')
      return [200, { docs: (given.get('ids') as string[]).map((id) => (index ? this.get(index, id) : NO_INDEX)) }];
    if (method === 'PUT') {
      const created: Index = new Map();
      for (const each of [name, ...((given.get('aliases') as ValueObject | undefined)?.keys() ?? [])])
        this.indexes.set(each, created);
      return [200, {}];
    }
    if (!index) return [404, NO_INDEX];
    if (action === '_pit') {
      const id = `point-${++this.version}`;
      this.points.set(id, new Map(index));
      return [200, { id }];
    }
    if (url.includes('point_in_time')) return [400, errorOf('illegal_argument_exception')];
    return action === '_search' ? this.search(index, given) : [200, {}];
  }

  private get(index: Index, id: string): object {
    const { source, version } = index.get(id) ?? {};
    return { _id: id, found: source !== undefined, _source: source, _seq_no: version, _primary_term: 1 };
  }

  private bulk(name: string, lines: ValueObject[]): object[] {
    const index: Index = this.indexes.get(name) ?? new Map();
    this.indexes.set(name, index);
    const items: object[] = [];
    for (let line = lines.shift(); line; line = lines.shift()) {
      const [verb, about] = [...line][0] as [string, ValueObject];
      const id = about.get('_id') as string;
      const source = verb === 'delete' ? undefined : lines.shift();
      const isNumeric = (field: string): boolean =>
        [...index.values()].some((other) => isNumber(other.source.get(field)));
      const [misfit] =
        [...(source ?? [])].find(
          ([field, value]) => typeof value === 'string' && Number.isNaN(Number(value)) && isNumeric(field),
        ) ?? [];
      let result: object = { status: 200 };
      if (misfit) result = { status: 400, ...errorOf('mapper_parsing_exception', `failed to parse field [${misfit}]`) };
      else if (
        verb === 'create' ? index.has(id) : about.has('if_seq_no') && about.get('if_seq_no') !== index.get(id)?.version
      ) {
        result = { status: 409, ...errorOf('version_conflict_engine_exception') };
      } else if (source) index.set(id, { source, version: ++this.version });
      else if (!index.delete(id)) result = { status: 404 };
      items.push({ [verb]: result });
    }
    return items;
  }

  private searchPoint(body: ValueObject): Answer {
    const index = this.points.get(String(getIn(body, ['pit', 'id'])));
    if (!index) return [404, errorOf('search_context_missing_exception')];
    return this.search(index, body, Number(getIn(body, ['search_after', '0']) ?? -1));
  }

  private search(index: Index, body: ValueObject, after = -1): Answer {
    const query = body.get('query');
    const term = getIn(query, ['term']) as ValueObject | undefined;
    if (query && !term) return [400, errorOf('parsing_exception', 'unknown query')];
    const fields = (body.get('_source') === false ? [] : body.get('_source')) as Value[] | undefined;
    const hits = [...index]
      .filter(([, { source }]) => [...(term ?? [])].every(([field, value]) => sameValue(source.get(field), value)))
      .map(([_id, { source }], at) => ({
        _id,
        sort: [at],
        _source: new Map([...source].filter(([field]) => fields?.includes(field) ?? true)),
      }));
    const id = `scroll-${this.scrolls.size}`;
    this.scrolls.set(id, { hits: hits.slice(after + 1), size: Number(body.get('size') ?? 10) });
    return this.page(id);
  }

  private page(id: string): Answer {
    const scroll = this.scrolls.get(id);
    return [200, { _scroll_id: id, hits: { hits: scroll?.hits.splice(0, scroll.size) } }];
  }
}

/** `indexes` has documents by index and id. What `intercept` returns, unless undefined, replaces the answer. */
export function mockElastic(
  indexes: Record<string, Record<string, object>> = {},
  intercept?: Responder,
): Promise<MockServer> {
  const elastic = new MockElastic();
  for (const [name, documents] of Object.entries(indexes)) {
    const stored = Object.entries(documents).map(([id, source]) => [
      id,
      { source: toValue(source as never), version: 0 },
    ]);
    elastic.indexes.set(name, new Map(stored as never));
  }
  return mockServer(async (request, response) => {
    const replaced = await intercept?.(request, response);
    if (replaced !== undefined) return replaced;
    const [status, body] = elastic.answer(request);
    response.statusCode = status;
    return stringify(body);
  });
}
