import { readdirSync } from 'node:fs';
import type { Page } from '@playwright/test';
import { nifiTemplate } from '../test-support/nifi-export.ts';
import { dataTab, downloadBy, field, loansFlow, region, runLoans, writeLoans } from './support/data-views.ts';
import { Editor, expect, test } from './support/index.ts';

const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name, exact: true });

/** The second click comes after the first has had its effect, as a person's does. */
const slowly = { delay: 80 };

test('flows get the names that are typed, each its own, once, and the names stay in view', async ({
  page,
  editor,
  engine,
}) => {
  writeLoans(engine);
  await editor.open();
  await button(page, 'New flow').dblclick(slowly);
  await page.getByLabel('Name').fill('Depot');
  await page.getByRole('button', { name: /^Sort parcels/ }).dblclick(slowly);
  await expect(button(page, 'Depot')).toBeVisible();
  await page.getByRole('link', { name: 'Flows' }).first().click();
  expect(readdirSync(engine.flows).filter((name) => name.endsWith('.json'))).toEqual(['depot.json', 'loans.json']);

  await button(page, 'Actions for Depot').click();
  await page.getByRole('menuitem', { name: 'Rename…' }).dblclick(slowly);
  editor.allowConsoleError(/status of 4\d\d/);
  await page.getByLabel('Name', { exact: true }).fill('loans');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('dialog')).toContainText('Another flow, loans.json');
  await editor.checkScreen('rename');
  await page.getByLabel('Name', { exact: true }).fill('Post');
  await page.keyboard.press('Enter');
  await expect(button(page, 'Actions for Post')).toBeFocused();
  expect(JSON.parse(engine.read('depot.json')).name).toBe('Post');

  await page.setViewportSize({ width: 800, height: 720 });
  expect((await page.getByRole('link', { name: 'Post' }).boundingBox())?.width).toBeGreaterThan(180);
  await editor.checkScreen('flows-800');
});

test('history is searched by date, comparison and run, and a story is saved and replayed once', async ({
  page,
  editor,
  engine,
}) => {
  const due = (loan: number) =>
    `{"loan":${loan},"branch":"N","due":{"$date":"2026-05-0${loan}T10:00:00Z"},"fine":1.50}`;
  const flow = loansFlow();
  // A file that is replaced takes no replay of a record that it has.
  flow.processors.save!.config.mode = 'append';
  writeLoans(engine, flow, [1, 2, 3].map(due));
  await engine.cli('run', 'loans.json');
  await runLoans(editor);
  const { stdout } = await engine.cli('provenance', '--where', 'loan > 1 and loan < 3', '--run', '1', '--json');
  expect(JSON.parse(stdout)).toMatchObject({ run: 1, record: { loan: 2 } });

  await page.getByRole('link', { name: 'Provenance' }).click();
  const loans = field(region(page, 'Records found'), 'loan');
  await page.getByRole('searchbox').fill('loan >= 2 and town = Leiden');
  await page.keyboard.press('Enter');
  await expect(loans).toHaveText(['3', '2', '3', '2']);
  await page.getByRole('combobox', { name: 'Run' }).click();
  await page.getByRole('option', { name: 'Run 1' }).click();
  await expect(loans).toHaveText(['3', '2']);
  for (const width of [800, 1024, 1280]) {
    await page.setViewportSize({ width, height: 720 });
    const isCut = (labels: Element[]) => labels.some((label) => label.scrollWidth > label.clientWidth);
    expect(await page.locator('.search-chip .truncate').evaluateAll(isCut)).toBe(false);
    await editor.checkScreen(`search-${width}`);
  }
  await field(region(page, 'Records found'), 'due').last().click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Trace this value' }).click();
  await expect(loans).toHaveText(['2', '2']);

  await loans.first().click();
  const story = await downloadBy(button(page, 'Download the story'));
  expect(story).toContain('"fine": 1.50');
  expect(JSON.parse(story).steps[1].changes).toEqual([{ path: 'town', after: 'Leiden' }]);
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button(page, 'Copy the story').click();
  await expect.poll(() => page.evaluate('navigator.clipboard.readText()')).toBe(story);
  await editor.checkScreen('story-actions');

  await button(page, 'Replay…').click();
  await expect(button(page, 'Replay 1 record')).toBeEnabled();
  let replays = 0;
  page.on('request', (it) => (replays += Number(it.url().endsWith('/replay') && !it.postData()?.includes('dryRun'))));
  await button(page, 'Replay 1 record').evaluate((it: HTMLElement) => [it.click(), it.click()]);
  await expect(button(page, 'Replay…')).toBeFocused();
  expect(replays).toBe(1);
});

test('a preview shows both sides of a long change, results with parameters, and no other file', async ({
  page,
  editor,
  engine,
}) => {
  const flow = { ...loansFlow(), parameters: { mark: { default: 'LATE' } } };
  const title = 'A long account of the tides and the mills that stand along the northern shore';
  flow.processors.hide = {
    type: 'UpdateRecord',
    name: 'Mark',
    config: { set: { title: '${title:append(" #{mark}")}' } },
  };
  writeLoans(engine, flow, [JSON.stringify({ loan: 1, branch: 'N', title })]);
  engine.write('other.jsonl', '{"loan":77,"branch":"S","title":"Other"}\n');
  await runLoans(editor);
  await editor.node('hide').click();
  await expect(page.getByTestId('expression-result')).toContainText('shore LATE');
  const cell = field(region(page, 'Output'), 'title');
  await expect(cell).toHaveText(/shore → ….*shore LATE$/);
  await expect(cell.getByText(/LATE/)).toBeInViewport({ ratio: 1 });
  await editor.checkScreen('long-change');

  await editor.node('read').click();
  await editor.inspector.getByRole('combobox', { name: 'Path', exact: true }).fill('other.jsonl');
  await editor.apply();
  await editor.open('/flows/loans?processor=save');
  await expect(page.getByText('No samples yet')).toBeVisible();
  await button(page, 'Fetch sample').click();
  await expect(region(page, 'What would be sent')).toContainText('"loan":77');
  await dataTab(page, 'Provenance').click();
  await editor.checkScreen('search-panel');
});

test('a tab never acts as someone else, and a link that is refused says why', async ({
  page,
  context,
  editor,
  engine,
}) => {
  editor.allowConsoleError(/401/);
  await editor.open('/access');
  await button(page, 'New token').click();
  await page.getByLabel('Name').fill('desk');
  await button(page, 'Make token').dblclick(slowly);
  const link = await page.getByRole('textbox', { name: 'Sign-in link' }).inputValue();
  await button(page, 'Done').click();
  await expect(button(page, 'New token')).toBeFocused();

  const other = await context.newPage();
  await Editor.watch(other, engine);
  await other.goto(link);
  await expect(page.getByText('Another tab has signed this browser in as "desk" (viewer).')).toBeVisible();
  await editor.checkScreen('other-caller');
  await button(page, 'Continue').click();
  await expect(page.getByText('Signed in as “desk” (viewer)')).toBeVisible();
  await page.close();

  // Only the part after # differs, so the browser does not load the page again.
  await expect(button(other, 'New flow')).toBeDisabled();
  await other.goto(engine.link.href);
  await expect(button(other, 'New flow')).toBeEnabled();
  await engine.cli('tokens', 'revoke', 'desk');
  await other.goto(link);
  await expect(other.getByText(/was revoked.*still signed in as the owner/)).toBeVisible();

  await other.getByRole('link', { name: 'Access' }).click();
  await button(other, 'Sign out').click();
  await expect(other.getByRole('heading', { name: 'Sign in to Millrace' })).toBeVisible();
  await other.goto(link);
  await expect(other.getByText(/This token was revoked/)).toBeVisible();
  await other.goto(engine.link.href);
  await expect(button(other, 'New flow')).toBeEnabled();
});

test("an import's report opens again, and a placeholder changes its type in place", async ({
  page,
  editor,
  engine,
}) => {
  const template = nifiTemplate({
    processors: { Make: ['GenerateFlowFile'], Odd: ['ScanContent'], Tell: ['LogAttribute', {}, { ends: ['success'] }] },
    links: ['Make>Odd', 'Odd:matched>Tell'],
  });
  await editor.open();
  await button(page, 'Import').click();
  await page.keyboard.insertText(template);
  await page.getByRole('dialog').getByRole('button', { name: 'Import' }).dblclick(slowly);
  await expect(editor.node('odd')).toBeVisible();
  await page.reload();
  await editor.node('odd').click();
  await editor.checkScreen('placeholder');
  await button(page, 'Import report').click();
  await expect(page.getByRole('dialog')).toContainText('Needs a person');
  await editor.checkScreen('import-report');
  await page.keyboard.press('Escape');
  await button(page, 'Change type…').click();
  await page.keyboard.type('Omit');
  await editor.checkScreen('change-type');
  await page.keyboard.press('Enter');
  await editor.apply();
  const [file = '', another] = readdirSync(engine.flows);
  expect(another).toBeUndefined();
  const { processors, connections } = JSON.parse(engine.read(file));
  expect(processors.odd).toMatchObject({ type: 'Omit', name: 'Odd' });
  expect(connections).toMatchObject([{ to: 'odd' }, { from: 'odd', to: 'tell' }]);
  expect(connections[1].relationships).toBeUndefined();
});

test('a listener on port 0 shows the address that it got', async ({ editor, engine }) => {
  const config = { url: 'http://127.0.0.1:0/in', token: 'a-long-enough-token' };
  engine.write('hook.json', {
    millrace: 1,
    processors: { hook: { type: 'HttpListen', config, discard: ['success'] } },
  });
  await editor.open('/flows/hook?processor=hook');
  await editor.startFlow();
  const address = await editor
    .node('hook')
    .getByText(/^http:.*:[1-9]\d+\/in$/)
    .innerText();
  await expect(editor.inspector.getByText(`Listening for records at ${address}`)).toBeVisible();
  expect((await fetch(`${address}?token=${config.token}`, { method: 'POST', body: '{"n":1}' })).status).toBe(200);
  await editor.checkScreen('listening');
});
