import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { titleOf } from './support/canvas.ts';
import { type Engine, expect, test } from './support/index.ts';

test.use({ viewport: { width: 1280, height: 720 } });

/** Its server is a file, which holds its lag. */
const PLUGIN = `
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { defineConnection, defineProcessor, z } from 'millrace';
const config = z.object({ url: z.string(), trust: z.object({ user: z.string(), key: z.string().optional() }) });
const remedy = { label: 'Trust this key', setting: ['trust', 'key'], value: 'k#{1}' };
const fileOf = ({ url }, context) => context.resolvePath(url.replace('box://', ''));
export default defineProcessor({
  type: 'Mailbox', summary: 'Reads mail.', form: 'source', effects: 'reads', config,
  connection: defineConnection({
    config,
    when: { setting: 'url', startsWith: ['box://'] },
    check: ({ trust }) => [{ name: 'Key', message: 'It shows k#{1}.', ...(trust.key === 'k#{1}' ? { ok: true } : { ok: false, remedy }) }],
  }),
  subscription: {
    kind: 'mailbox',
    describe: async (...asked) => existsSync(fileOf(...asked))
      ? { name: asked[0].url, lag: { amount: Number(readFileSync(fileOf(...asked))), unit: 'messages' } } : undefined,
    drop: async (...asked) => rmSync(fileOf(...asked)),
  },
  async *read() {},
});`;

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const BOXES = ['a', 'b', 'c'];
const boxesLeft = (engine: Engine) => BOXES.filter((name) => existsSync(join(engine.flows, name)));

test.beforeEach(({ engine }) => {
  engine.write('mailbox.mjs', PLUGIN);
  engine.plugins.push('mailbox.mjs');
  for (const name of BOXES) engine.write(name, '1200');
  const source = (id: string) => ({
    type: 'Mailbox',
    config: { url: `box://${id}`, trust: { user: 'me' } },
    discard: ['success'],
  });
  engine.write('mail.json', {
    millrace: 1,
    name: 'Mail',
    processors: Object.fromEntries(BOXES.map((id) => [id, source(id)])),
  });
});

test('a connection test offers a setting, and only where the processor connects', async ({ page, editor, engine }) => {
  await editor.open('/flows/mail');
  await titleOf(editor.node('a')).click();
  await button(page, 'Test connection').click();
  await expect(page.getByRole('img', { name: 'Failed' })).toBeVisible();
  await editor.checkScreen('remedy');
  await button(page, 'Trust this key').click();
  await expect(page.getByRole('img', { name: 'Passed' })).toBeVisible();
  await editor.apply();
  expect(JSON.parse(engine.read('mail.json')).processors.a.config.trust.user).toBe('me');
  await editor.inspector.getByLabel('URL').fill('here');
  await expect(button(page, 'Test connection')).toBeHidden();
});

test('in a sub-flow, the test and the lag go by what the flow around it passes', async ({ page, editor, engine }) => {
  const inner = {
    type: 'Mailbox',
    config: { url: 'box://#{box}', trust: { user: 'me', key: '#{key}' } },
    discard: ['success'],
  };
  engine.write('part.json', {
    millrace: 1,
    parameters: { box: { default: 'a' }, key: { default: 'old' } },
    processors: { inner },
  });
  const step = { type: 'SubFlow', config: { flow: 'part.json', parameters: { box: 'b', key: 'k##{1}' } } };
  engine.write('outer.json', { millrace: 1, processors: { step } });
  await editor.open('/flows/outer');
  await titleOf(editor.node('step')).dblclick();
  await titleOf(editor.node('inner')).click();
  await button(page, 'Test connection').click();
  await expect(page.getByRole('img', { name: 'Passed' })).toBeVisible();
  await button(page, 'Drop…').click();
  await button(page, 'Drop').click();
  await expect.poll(() => boxesLeft(engine)).toEqual(['a', 'c']);
});

test('a lag is shown, and dropping is offered with the source and with the flow', async ({ page, editor, engine }) => {
  await editor.open('/flows/mail');
  await titleOf(editor.node('a')).click();
  await expect(editor.inspector).toContainText('Its mailbox box://a is 1,200 messages behind.');
  engine.write('a', '0');
  await expect(editor.inspector).toContainText('Its mailbox box://a is up to date.');
  await button(page, 'Drop…').click();
  await button(page, 'Drop').click();
  await expect(editor.inspector).not.toContainText('Its mailbox');
  expect(boxesLeft(engine)).toEqual(['b', 'c']);

  await titleOf(editor.node('b')).click();
  await editor.inspector.getByLabel('URL').fill('box://./b');
  await button(page, 'Apply').click();
  await expect(page.getByRole('switch', { name: 'Drop the mailbox box://b' })).not.toBeChecked();
  await button(page, 'Cancel').click();
  await titleOf(editor.node('b')).click();
  await page.keyboard.press('Delete');
  await button(page, 'Apply').click();
  await expect(page.getByRole('switch', { name: 'Drop the mailbox box://b' })).toBeChecked();
  await page.getByRole('dialog').getByRole('button', { name: 'Apply' }).click();
  await expect(page.getByText('Applied as version')).toBeVisible();
  expect(boxesLeft(engine)).toEqual(['c']);

  await editor.open('/');
  await page.getByRole('button', { name: /Mail/ }).last().click();
  await page.getByRole('menuitem', { name: /^Delete/ }).click();
  await expect(page.getByRole('switch', { name: 'Drop the mailbox box://c' })).toBeChecked();
  await editor.checkScreen('delete-with-subscription');
  await button(page, 'Delete flow').click();
  await expect(page.getByText('Deleted “Mail”')).toBeVisible();
  expect(boxesLeft(engine)).toEqual([]);
});
