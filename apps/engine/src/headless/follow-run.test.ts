import { expect, test } from 'vitest';
import { eventually } from '../../../../test-support/eventually.ts';
import { keep, Rig } from '../../../../test-support/rig.ts';
import { followRun } from './follow-run.ts';

test('a fault from before the run was followed ends the wait, without a further try', async () => {
  const rig = new Rig();
  await rig.load({ read: { type: 'ReadFile', config: { path: 'absent.jsonl' } }, keep: keep() }, ['read>keep']);
  await rig.flow.startHeadless({});
  await eventually(() => rig.flow.troubleOf('read'));
  const following = { giveUpAfterMs: 0, say: () => {}, stop: Promise.resolve('Interrupted.') };
  expect(await followRun(rig.flow, following)).toMatchObject({ message: expect.stringContaining('absent.jsonl') });
});
