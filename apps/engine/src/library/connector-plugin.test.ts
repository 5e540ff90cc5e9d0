import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines, parseLines, Terminal } from '../../../../test-support/cli.ts';

const manual = readFileSync(new URL('../../../../docs/plugins.md', import.meta.url), 'utf8');
const [plugin] = /\/\/ cards\.mjs\n.*?(?=```)/s.exec(manual);
const RUN = 'run flow.json --plugin ./cards.mjs';

function terminalWithPlugin() {
  const terminal = new Terminal();
  terminal.write('cards.mjs', plugin);
  const cards = (folder = 'copy') =>
    existsSync(terminal.path(folder))
      ? readdirSync(terminal.path(folder))
          .filter((name) => name.endsWith('.json'))
          .sort()
      : [];
  return { terminal, cards };
}

const mirror = (more = {}) => ({ type: 'StoreCards', config: { folder: 'copy', key: ['id'], mirror: true, ...more } });

test("the manual's connector reads, looks up and mirrors each card once, through kills", async () => {
  expect(plugin.split('\n').length).toBeLessThan(100);
  const { terminal, cards } = terminalWithPlugin();
  const orders = Array.from({ length: 1200 }, (_, id) => ({ id, shop: id % 2 }));
  for (const order of orders) terminal.write(`orders/${order.id}.json`, order);
  for (const id of [0, 1]) terminal.write(`shops/${id}.json`, { city: `City ${id}` });
  terminal.write('copy/gone.json', { id: 'gone' });
  terminal.chain(
    {
      read: { type: 'ReadCards', config: { folder: 'orders' } },
      find: { type: 'LookupRecord', config: { service: 'shops', keys: { id: 'shop' }, result: 'merge' } },
      store: mirror(),
      log: { type: 'WriteFile', config: { path: 'log.jsonl' } },
    },
    { services: { shops: { type: 'CardLookup', config: { folder: 'shops' } } } },
  );
  for (const least of [20, 250, 500]) {
    const { child, ended } = terminal.start(RUN);
    await expect.poll(() => cards().length, { interval: 2, timeout: 20_000 }).toBeGreaterThan(least);
    child.kill('SIGKILL');
    expect(await ended).toMatchObject({ signal: 'SIGKILL' });
  }
  expect(await terminal.run(RUN)).toMatchObject({ status: 0 });
  const expected = orders.map((order) => ({ ...order, city: `City ${order.shop}` }));
  const byId = (records) => records.sort((a, b) => a.id - b.id);
  expect(byId(cards().map((name) => JSON.parse(terminal.read(`copy/${name}`))))).toEqual(expected);
  expect(byId(parseLines(terminal.read('log.jsonl')))).toEqual(expected);
}, 60_000);

test('a mirror waits for held failures, and for a person if it would delete over half', async () => {
  const { terminal, cards } = terminalWithPlugin();
  const night = (lines, more) => {
    terminal.write('in.jsonl', lines);
    terminal.chain({ read: { type: 'ReadFile', config: { path: 'in.jsonl' } }, store: mirror(more) });
    return terminal.run(RUN);
  };
  const ids = (...given) => jsonLines(given.map((id) => ({ id })));
  await night(ids(1, 2, 3, 4));
  expect((await night(`${ids(1, 2, 3)}{"id":\n`)).stderr).toContain('failures are held');
  expect(cards()).toHaveLength(4);
  expect(await night(ids(1, 2, 3))).toMatchObject({ status: 0 });
  expect(cards()).toHaveLength(3);
  expect((await night(ids(1))).stderr).toContain('would delete 2 of the 3 keys');
  expect(cards()).toHaveLength(3);
  expect(await night(ids(1), { mirrorLimit: 67 })).toMatchObject({ status: 0 });
  expect(cards()).toEqual(['1.json']);
}, 60_000);

test('a mirror is refused behind a step that passes only what is new', async () => {
  const { terminal } = terminalWithPlugin();
  terminal.write('in.jsonl', '');
  terminal.chain({
    read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
    once: { type: 'Deduplicate', config: { key: ['id'], scope: 'flow' } },
    store: mirror(),
  });
  expect((await terminal.run(RUN)).stderr).toContain('mirror_needs_all');
});
