import { expect, test } from 'vitest';
import { ClusterTerminal, useServers } from '../test-support/cluster-rig.ts';
import { eventually } from '../test-support/eventually.ts';
import { upTo } from '../test-support/rig.ts';
import { AMBIGUOUS, CLEAR, converting, expectStatus, salesCsv, totals } from '../test-support/sales.ts';

const servers = useServers();
const [COUNT, KEYS] = [30_000, 3];
/** The first has later records with its key, and the others are the last of theirs. */
const BAD = [0, COUNT - 2, COUNT - 1];

/** Holds up the later records until the test makes the file "go", so that the kill comes in the middle. */
const pluginFor = (go) => `
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineProcessor } from 'millrace';
export const hold = defineProcessor({
  type: 'Hold', summary: 'Waits.', effects: 'none', form: 'step',
  start: (_, { signal }) => ({
    async onBatch(batch) {
      while (batch.get(0, ['amount']) > ${COUNT / 2} && !existsSync(${JSON.stringify(go)})) await sleep(20, 0, { signal });
    },
  }),
});`;

test('a total and a keyed store end as after an undisturbed run, through a resume, a retry and a replay', async () => {
  const terminal = new ClusterTerminal(servers.fresh());
  const store = (collection) => ({ type: 'MongoStore', config: { uri: terminal.uri, collection, key: ['key'] } });
  const flow = (dateOrder) =>
    terminal.write('flow.json', {
      millrace: 1,
      processors: {
        ...converting(dateOrder),
        hold: { type: 'Hold' },
        totals,
        sums: store('sums'),
        last: store('last'),
      },
      connections: ['read>convert', 'convert>hold', 'hold>totals', 'totals>sums', 'hold>last'].map((link) => {
        const [from, to] = link.split('>');
        return { from, to };
      }),
    });
  const command = (words, status) => expectStatus(terminal, `${words} --plugin ./plugin.mjs`, status);
  const amountsOf = (key) => upTo(COUNT).filter((n) => n % KEYS === key);
  terminal.write('plugin.mjs', pluginFor(terminal.path('go')));
  terminal.write('in.csv', salesCsv(upTo(COUNT).map((n) => [`k${n % KEYS}`, n, BAD.includes(n) ? AMBIGUOUS : CLEAR])));
  flow();
  await terminal.addWorkers(2, 'worker --plugin ./plugin.mjs');

  const killed = terminal.start('run flow.json --plugin ./plugin.mjs');
  await eventually(async () => (await terminal.documents('last')).length > 0);
  killed.child.kill('SIGKILL');
  expect((await killed.ended).signal).toBe('SIGKILL');
  terminal.write('go', '');
  expect(await command('run flow.json', 1)).toContain('Resuming');

  flow('dmy');
  await command(`failures retry flow.json --where amount=${BAD[1]}`, 0);
  expect(await terminal.documents('sums')).toEqual([]);
  expect(await command('replay flow.json --outcome failed --from convert', 1)).toContain('[superseded]');
  expect(await terminal.documents('sums', { key: 1 })).toEqual(
    upTo(KEYS).map((key) => ({
      key: `k${key}`,
      count: COUNT / KEYS,
      sum_amount: amountsOf(key).reduce((sum, n) => sum + n),
    })),
  );
  expect((await terminal.documents('last', { key: 1 })).map(({ amount }) => amount)).toEqual(upTo(COUNT).slice(-KEYS));
  expect(await command('failures drop flow.json', 0)).toContain('Dropped 1 record.');
});
