import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { jsonLines } from '../test-support/cli.ts';
import { ClusterTerminal, useServers } from '../test-support/cluster-rig.ts';
import { TestNats } from '../test-support/nats.ts';

const servers = useServers();
const ACCOUNT = 'accounts { M { jetstream { max_file: 3MB, max_mem: 1MB }, users: [{ user: m, password: m }] } }';

test.each([
  ["the server's limit", '', 'max_file_store: 3MB'],
  ["the account's limit", `${ACCOUNT}\nno_auth_user: m`, ''],
])('a JetStream store that is full by %s is named as the cause', async (_, more, jetstream) => {
  const nats = await TestNats.start(more, 'small', jetstream);
  onTestFinished(() => nats.stop());
  const terminal = new ClusterTerminal(servers.fresh(nats.url));
  const records = Array.from({ length: 8000 }, (_, n) => ({ n, noise: randomBytes(750).toString('base64') }));
  terminal.write('in.jsonl', jsonLines(records));
  terminal.chain({
    read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
    stamp: { type: 'Merge', config: { fields: { seen: true } } },
    store: { type: 'MongoStore', config: { uri: terminal.uri, collection: 'all' } },
  });
  await terminal.addWorkers(1);
  // Longer than a lease, since a full store ends those too.
  const { status, stderr } = await terminal.run('run flow.json --give-up-after 7s');
  expect([status, stderr]).toEqual([1, expect.stringMatching(/Gave up.*store is full.*max_file_store.*\[nats_full\]/)]);
  expect(stderr).not.toMatch(/worker_lost|no_worker/);
});
