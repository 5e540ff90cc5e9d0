import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TestServer } from '../../../../test-support/test-server.ts';

const flowOf = (name: string) => ({
  millrace: 1,
  name,
  processors: {
    make: { type: 'GenerateRecords', config: { records: [{ name }], count: 3 }, schedule: { every: '1h' } },
    write: { type: 'WriteFile', config: { path: `${name}.jsonl` } },
  },
  connections: [{ from: 'make', to: 'write' }],
});

test('a running flow goes on with its queue when its file is renamed, and one that is removed says what it leaves', async () => {
  const server = await TestServer.start({ 'a.json': flowOf('a'), 'gone.json': flowOf('gone') });
  for (const id of ['a', 'gone']) {
    await server.call(`POST flows/${id}/start`, { processors: ['make'] });
    await expect.poll(() => server.get(`flows/${id}/status`)).toMatchObject({ queued: 3 });
  }
  const { state } = await server.get('flows/a/status');
  renameSync(join(server.folder, 'a.json'), join(server.folder, 'b.json'));
  rmSync(join(server.folder, 'gone.json'));
  await expect.poll(() => server.printed.join('\n'), { timeout: 20_000 }).toMatch(/gone.json is gone.*queued or held/);
  expect(server.printed).toContain('gone.json is gone, so its flow stops.');
  expect(await server.get('flows/b/status')).toMatchObject({ state, queued: 3 });
  expect(state).not.toBe('stopped');
  await server.call('POST flows/b/start', {});
  await expect.poll(() => server.get('flows/b/status')).toMatchObject({ queued: 0, processors: { write: { in: 3 } } });
});
