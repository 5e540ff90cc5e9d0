import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { keep, Rig, upTo } from '../../../../test-support/rig.ts';
import { before, cursorOf } from './fetch/cursor.ts';

const at = (hour) => new Date(Date.UTC(2024, 0, 1) + hour * 3_600_000).toISOString();
const row = (n, hour) => ({ n, at: at(hour) });
const ORDERS = {
  ascending: (a, b) => a.at.localeCompare(b.at) || a.n - b.n,
  descending: (a, b) => b.at.localeCompare(a.at) || b.n - a.n,
  shuffled: (a, b) => ((a.n * 7) % 5) - ((b.n * 7) % 5) || a.n - b.n,
};

/** An API with pages of two. `api.before` may change the rows, or answer with a status. */
async function nightly(rows, { order = 'ascending', isInclusive = false, ...config } = {}) {
  const api = { rows, before: (_page) => undefined, asked: [] };
  const server = await mockServer(({ url, body }, response) => {
    const query = new URL(url, 'http://api.test').searchParams;
    const since = query.get('since') ?? (body.length > 0 && JSON.parse(`${body}`).filter.since);
    const page = Number(query.get('page'));
    if (page === 1) api.asked.push(since || null);
    const status = api.before(page);
    if (typeof status === 'number') return response.writeHead(status).end();
    const fitting = api.rows.filter((it) => !since || it.at > since || (isInclusive && it.at === since));
    return fitting.sort(ORDERS[order]).slice(2 * page - 2, 2 * page);
  });
  onTestFinished(server.close);
  const rig = new Rig();
  const settings = {
    url: server.origin,
    paging: { page: 'page' },
    onlyNewBy: 'at',
    sinceParameter: 'since',
    retries: 0,
  };
  const read = { type: 'HttpFetch', config: { ...settings, ...config } };
  await rig.load({ read, keep: keep() }, ['read>keep']);
  const night = async (options?) => {
    await rig.flow.start(options);
    await rig.finished();
    return rig.numbers().sort((a, b) => a - b);
  };
  return { rig, api, night, read };
}

const CASES = Object.keys(ORDERS).flatMap((order) => [true, false].map((isInclusive) => ({ order, isInclusive })));

test.each(CASES)('ties and late records come once from %j', async (kind) => {
  const { api, night } = await nightly([row(0, 1), row(1, 2), row(2, 5), row(3, 5), row(4, 3)], kind);
  expect(await night()).toEqual(upTo(5));
  expect(await night()).toEqual(upTo(5));
  api.rows.push(row(5, 5), row(6, 4.95), row(7, 9));
  expect(await night()).toEqual(upTo(8));
  expect(await night()).toEqual(upTo(8));
  expect(api.asked).toEqual([null, '2024-01-01T04:55:00.000Z', '2024-01-01T04:55:00.000Z', '2024-01-01T08:55:00.000Z']);
});

test.each(Object.keys(ORDERS))(
  'a run that breaks off loses nothing of a %s list that shifts meanwhile',
  async (order) => {
    const { rig, api, night } = await nightly(
      upTo(8).map((n) => row(n, n)),
      { order },
    );
    api.before = (page) => (page === 3 ? 403 : undefined);
    await rig.flow.start();
    await rig.until((status) => JSON.stringify(status).includes('403 Forbidden') && rig.numbers().length === 4);
    await rig.flow.stop();
    api.rows = api.rows.filter(({ n }) => n !== rig.numbers()[0]);
    api.before = () => undefined;
    await rig.restart();
    expect(await night()).toEqual(upTo(8));
    expect(await night()).toEqual(upTo(8));
    expect(api.asked.at(-1)).toBe('2024-01-01T06:55:00.000Z');
  },
);

test('a record that changes while the pages are read comes again, and hides no other', async () => {
  const { api, night } = await nightly(upTo(6).map((n) => row(n, n)));
  api.before = (page) => {
    if (page === 2 && api.asked.length === 1) api.rows[0] = { n: 0, at: new Date().toISOString() };
  };
  expect(await night()).toEqual([0, ...upTo(6)]);
  expect(await night()).toEqual([0, ...upTo(6)]);
});

test('the cursor stays behind pages that were not read', async () => {
  const rows = upTo(6).map((n) => row(n, n));
  const failing = await nightly(rows, {
    order: 'descending',
    method: 'POST',
    body: { filter: {} },
    sinceParameter: 'filter.since',
    sinceInBody: true,
  });
  failing.api.before = (page) => (page === 2 ? 500 : undefined);
  expect(await failing.night()).toEqual([4, 5]);
  failing.api.before = () => undefined;
  expect(await failing.night()).toEqual(upTo(6));
  await failing.night();
  expect(failing.api.asked).toEqual([null, null, '2024-01-01T04:55:00.000Z']);
  const limited = await nightly(rows, { order: 'descending', maxPages: 1 });
  await limited.night();
  expect([await limited.night(), limited.api.asked]).toEqual([
    [4, 5],
    [null, null],
  ]);
});

test('a record from the future hides nothing, and the query gives the first value', async () => {
  const { api, night } = await nightly([row(9, 1), row(0, 3), row(1, 900_000)], { query: { since: at(2) } });
  expect(await night()).toEqual([0, 1]);
  api.rows.push({ n: 2, at: new Date().toISOString() });
  expect(await night()).toEqual([0, 1, 2]);
});

test('with a key, a field that changes makes nothing new; without, equal records all come', async () => {
  const keyed = await nightly([{ ...row(0, 1), views: 1 }], { key: 'n' });
  await keyed.night();
  keyed.api.rows[0].views++;
  expect(await keyed.night()).toEqual([0]);
  const { night } = await nightly([row(0, 1), row(0, 1)]);
  await night();
  expect(await night()).toEqual([0, 0]);
});

test('an API that ignores the parameter gives no repeats, and a record with no cursor is held once', async () => {
  const { rig, night } = await nightly([row(0, 1), row(1, 99), { n: 2, at: '5 Jan' }], { sinceParameter: 'snice' });
  await night();
  expect(await night()).toEqual([0, 1]);
  expect(await rig.held()).toEqual([{ n: 2, at: '5 Jan', code: 'no_cursor' }]);
  expect(JSON.stringify(await rig.flow.status())).toContain('check that snice');
});

test('it counts as a source of only what is new', async () => {
  const { rig, read } = await nightly([]);
  const codes = (next) => rig.prepare({ read, next }, ['read>next']).problems.map(({ code }) => code);
  expect(codes({ type: 'SqlStore', config: { uri: 'sqlite:a.db', table: 't', key: ['n'], mirror: true } })).toEqual([
    'mirror_needs_all',
  ]);
  expect(codes({ ...read, discard: ['success'] })).toEqual(['setting_unused']);
  const { bound } = rig.prepare({ read, next: { type: 'WriteFile', config: { path: 'a.jsonl' } } }, ['read>next']);
  expect(Object.values(bound.processors.next.config)).toContain('append');
});

test.each([
  ['2024-03-01T00:02:10.123456+05:30', '2024-02-29T23:57:10.000000+05:30'],
  ['2024-03-01 00:02', '2024-02-29 23:57'],
  ['2024-03-01', '2024-02-29'],
  [1_709_251_330, 1_709_251_030],
  ['1709251330000', '1709251030000'],
  ['9007199254740995', '9007199254740994'],
  [42, 41],
])('it asks from before %s in the same spelling', (high, since) =>
  expect(before(cursorOf(high), 300_000, Date.now())).toBe(since),
);

test('times compare as instants, and what is asked from lies before each', () => {
  const date = fc.date({ min: new Date('1971'), max: new Date('2200'), noInvalidDate: true });
  fc.assert(
    fc.property(date, fc.constantFrom('Z', '+05:30', '-03:30', '-0800'), (day, zone) => {
      const text = day.toISOString().slice(0, 19) + zone;
      expect(cursorOf(text).rank).toBe(Date.parse(text));
      expect(cursorOf(before(cursorOf(text), 0, undefined)).rank).toBe(Date.parse(text) - 1000);
    }),
    { seed: 1 },
  );
});
