import { describe, expect, onTestFinished, test } from 'vitest';
import { parseLines, Terminal } from '../../../../../test-support/cli.ts';
import { eventually } from '../../../../../test-support/eventually.ts';
import { mockElastic } from '../../../../../test-support/mock-elastic.ts';
import { mockServer } from '../../../../../test-support/mock-server.ts';
import { upTo } from '../../../../../test-support/rig.ts';
import { AMBIGUOUS, CLEAR, converting, expectStatus, salesCsv, totals } from '../../../../../test-support/sales.ts';
import { useTestDatabase } from '../../../../../test-support/test-database.ts';

const RETRY = 'failures retry flow.json';
const REPLAY = 'replay flow.json --outcome failed --from convert';
const BOTH = [
  ['retry', RETRY],
  ['replay', REPLAY],
];

const mongo = useTestDatabase();
const NEVER = new Promise(() => {});

async function closing(starting) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

/** Runs the flow with rows that fail, and then fixes the setting that made them fail. */
async function failedAndFixed(rows, writers) {
  const terminal = new Terminal();
  terminal.write('in.csv', salesCsv(rows));
  terminal.chain({ ...converting(), ...writers });
  await expectStatus(terminal, 'run flow.json', 1);
  terminal.chain({ ...converting('dmy'), ...writers });
  return terminal;
}

async function killWhen(terminal, condition) {
  const { child, ended } = terminal.start('run flow.json');
  await eventually(condition);
  child.kill('SIGKILL');
  await ended;
}

const held = async (terminal) =>
  parseLines((await terminal.run('failures list flow.json --json')).stdout).map(({ record, attributes }) => [
    record.amount,
    attributes['error.code'],
  ]);

async function inMongo() {
  return {
    store: { type: 'MongoStore', config: { uri: mongo.uri, collection: 'sales', key: ['key'] } },
    stored: () =>
      mongo.db
        .collection('sales')
        .find({}, { projection: { _id: 0 } })
        .toArray(),
  };
}

async function inElastic(config = { key: ['key'] }, intercept = undefined) {
  const { origin } = await closing(mockElastic({ sales: {} }, intercept));
  return {
    store: { type: 'ElasticStore', config: { url: origin, index: 'sales', ...config } },
    async stored() {
      const response = await fetch(`${origin}/sales/_search`, { method: 'POST', body: '{"size":1000}' });
      return (await response.json()).hits.hits.map(({ _source }) => _source);
    },
  };
}

describe.each([
  ['MongoStore', inMongo],
  ['ElasticStore', inElastic],
])('%s with a key', (_, open) => {
  test.each(BOTH)('gets a total only once it is whole, after a %s', async (_, command) => {
    const { store, stored } = await open();
    const rows = [
      ['north', 100, CLEAR],
      ['north', 200, CLEAR],
      ['north', 5, AMBIGUOUS],
    ];
    const terminal = await failedAndFixed(rows, { totals, store });
    expect(await stored()).toEqual([]);
    await expectStatus(terminal, command, 0);
    expect([await stored(), await held(terminal)]).toEqual([[{ key: 'north', count: 3, sum_amount: 305 }], []]);
  });

  test.each(BOTH)('keeps the later record of a key through a %s of the earlier', async (_, command) => {
    const { store, stored } = await open();
    const rows = [
      ['a', 1, AMBIGUOUS],
      ['a', 2, CLEAR],
      ['b', 3, CLEAR],
      ['b', 4, AMBIGUOUS],
    ];
    const terminal = await failedAndFixed(rows, { store });
    await expectStatus(terminal, command, 1);
    expect(await stored()).toMatchObject([
      { key: 'a', amount: 2 },
      { key: 'b', amount: 4 },
    ]);
    expect(await held(terminal)).toEqual([[1, 'superseded']]);
  });
});

test.each([
  ['with a key', { key: ['key'] }],
  ['with no key', {}],
])('ElasticStore %s resumes a write whose answer it never got, and doubles nothing', async (_, config) => {
  const seen = { bulks: 0, isStored: false };
  const { store, stored } = await inElastic(config, ({ url }, response) => {
    // The server stores the first bulk, and its answer is never sent.
    if (url.includes('_bulk') && ++seen.bulks === 1) response.end = () => Object.assign(seen, { isStored: true });
  });
  const terminal = new Terminal();
  terminal.write('in.csv', salesCsv(upTo(20).map((n) => [`k${n}`, n, n === 7 ? AMBIGUOUS : CLEAR])));
  terminal.chain({ ...converting(), store });
  await killWhen(terminal, () => seen.isStored);
  expect(await expectStatus(terminal, 'run flow.json', 1)).toContain('Resuming');
  terminal.chain({ ...converting('dmy'), store });
  await expectStatus(terminal, RETRY, 0);
  expect((await stored()).map(({ amount }) => amount).sort((a, b) => a - b)).toEqual(upTo(20));
});

describe('a receiver of POST requests', () => {
  /** It accepts the amounts for which `answer` gives 200. */
  async function receiver(answer = () => 200) {
    const accepted = [];
    const { origin } = await closing(
      mockServer(async ({ body }, response) => {
        const { amount } = JSON.parse(body);
        response.statusCode = await answer(amount);
        if (response.statusCode === 200) accepted.push(amount);
        return {};
      }),
    );
    const send = { type: 'HttpFetch', config: { url: origin, method: 'POST', concurrency: 1 }, discard: ['success'] };
    return { send, accepted };
  }

  test.each(BOTH)('gets each record once through a %s, also one that it had refused', async (_, command) => {
    const refused = new Set([2]);
    const { send, accepted } = await receiver((amount) => (refused.delete(amount) ? 400 : 200));
    const rows = [1, 2, 3].map((amount) => ['north', amount, amount === 3 ? AMBIGUOUS : CLEAR]);
    const terminal = await failedAndFixed(rows, { send });
    expect(accepted).toEqual([1]);
    await expectStatus(terminal, command, 0);
    expect([accepted.toSorted(), await held(terminal)]).toEqual([[1, 2, 3], []]);
  });

  test('gets a delivered record again only by a replay that asks for it', async () => {
    const { send, accepted } = await receiver();
    const terminal = await failedAndFixed(
      [1, 2].map((amount) => ['north', amount, amount === 2 ? AMBIGUOUS : CLEAR]),
      { send },
    );
    await expectStatus(terminal, 'replay flow.json --where amount=1 --from convert', 0);
    expect([accepted, await held(terminal)]).toEqual([[1, 1], [['2', 'ambiguous_date']]]);
  });

  test('misses nothing when the run is killed and resumed, and gets nothing again from a retry after that', async () => {
    let isWaiting = false;
    const { send, accepted } = await receiver((amount) => {
      if (amount !== 5 || isWaiting) return 200;
      isWaiting = true;
      return NEVER;
    });
    const terminal = new Terminal();
    terminal.write('in.csv', salesCsv(upTo(10).map((n) => ['north', n, n === 9 ? AMBIGUOUS : CLEAR])));
    terminal.chain({ ...converting(), send });
    await killWhen(terminal, () => isWaiting);
    expect(await expectStatus(terminal, 'run flow.json', 1)).toContain('Resuming');
    // Requests that were not yet committed are sent again.
    expect([...new Set(accepted.splice(0))].toSorted()).toEqual(upTo(9));
    terminal.chain({ ...converting('dmy'), send });
    await expectStatus(terminal, RETRY, 0);
    expect(accepted).toEqual([9]);
  });
});
