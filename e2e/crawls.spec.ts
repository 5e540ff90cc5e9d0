import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { TestMongod } from '../test-support/mongod.ts';
import { type Engine, expect, test } from './support/index.ts';

const EXAMPLES = join(import.meta.dirname, '../flows');
const SITE = 'http://sample.millrace.test/handbook/';

let mongod: TestMongod;
let client: MongoClient;

test.beforeAll(async () => {
  mongod = await TestMongod.start();
  client = new MongoClient(mongod.uri);
});

test.afterAll(async () => {
  await client.close();
  await mongod.stop();
});

/** Runs the example flow once, into a database of its own. Answers with a way to read the stored titles. */
async function mirrored(engine: Engine, database: string): Promise<() => Promise<string[]>> {
  cpSync(EXAMPLES, engine.flows, { recursive: true, filter: (path) => path === EXAMPLES || /-site/.test(path) });
  const flow = JSON.parse(engine.read('mirror-site.json'));
  flow.processors.site.config.delay = '0s';
  flow.processors.store.config.uri = `${mongod.uri}/${database}`;
  engine.write('mirror-site.json', flow);
  await engine.cli('run', 'mirror-site.json');
  const pages = client.db(database).collection('pages');
  return async () => (await pages.find().toArray()).map(({ title }) => title).sort();
}

const deletePage = (engine: Engine, name: string): void =>
  rmSync(join(engine.flows, `sample-site/handbook/${name}.html`));

test('a changed site is recrawled, and tells why one page is gone and another was skipped', async ({
  page,
  editor,
  engine,
}) => {
  const titles = await mirrored(engine, 'changed');
  deletePage(engine, 'winter');
  engine.write('sample-site/handbook/dressing.html', '<title>Dressing, revised</title>');
  await editor.open();

  await page.getByRole('link', { name: 'Crawls' }).click();
  await page.getByRole('button', { name: 'Crawl now' }).click();
  await expect(page.getByRole('row', { name: /dressing/ })).toContainText('Updated in run 2');
  await editor.checkScreen('crawls');
  await page.getByRole('radio', { name: 'Gone 1' }).click();
  const rows = page.getByRole('table', { name: 'Crawl items' }).locator('tbody tr');
  await expect(rows).toHaveText([/winter\.html.*The server answered 404 Not Found/]);
  await page.getByRole('searchbox').click();
  await page.keyboard.insertText('http://sample.millrace.test/shop/');
  const answer = page.getByRole('region', { name: 'About this address' });
  await expect(answer).toContainText("It is outside the seeds' folder /handbook/");
  editor.expectClicksWithin(6);
  await editor.checkScreen('crawls-lookup');
  await expect.poll(titles).toEqual(['Dressing, revised', 'The mill handbook', 'The race', 'The stones', 'The wheel']);

  await page.getByRole('radio', { name: /^All/ }).click();
  await page.getByRole('radio', { name: 'Updated' }).click();
  await expect(rows).toHaveText([/dressing\.html/]);

  // The copy comes first in the list, and has never run.
  engine.write('a-copy.json', { ...JSON.parse(engine.read('mirror-site.json')), name: 'A copy' });
  await page.reload();
  await expect(page.getByRole('combobox', { name: 'Crawl' })).not.toContainText('A copy');
  await expect(rows).toHaveText([/dressing\.html/]);

  await page.getByRole('searchbox').fill(`${SITE}never-linked.html`);
  await expect(answer).toContainText('no crawled page or sitemap has led to it');
  await page.getByRole('searchbox').fill(`${SITE}race.html`);
  await answer.getByRole('button', { name: 'Trace' }).click();
  await expect(page.getByText('Mirror the pages').first()).toBeVisible();
});

test('held removals wait for a person, and clearing leaves the stored pages', async ({ page, editor, engine }) => {
  const titles = await mirrored(engine, 'held');
  for (const name of ['race', 'wheel', 'stones', 'dressing', 'winter']) deletePage(engine, name);
  await editor.open('/crawls?tab=runs');
  await page.getByRole('button', { name: 'Crawl now' }).click();
  await expect(page.getByText('The removal of 5 pages is held.')).toBeVisible();
  await editor.checkScreen('crawls-held');
  expect(await titles()).toHaveLength(6);

  await page.getByRole('button', { name: 'Confirm…' }).click();
  await page.getByRole('button', { name: 'Remove 5 pages' }).click();
  await expect.poll(titles).toEqual(['The mill handbook']);
  await page.getByRole('tab', { name: 'Skipped' }).click();
  await expect(page.getByRole('row', { name: /gears/ })).toContainText('robots.txt forbids it in line 2');
  await editor.checkScreen('crawls-skipped');

  await page.getByRole('button', { name: 'More actions' }).click();
  await page.getByRole('menuitem', { name: 'Clear everything…' }).click();
  await expect(page.getByRole('dialog')).toContainText('Stored output stays.');
  await page.getByRole('button', { name: 'Clear', exact: true }).click();
  await expect(page.getByRole('tab', { name: 'Items 0' })).toBeVisible();
  expect(await titles()).toEqual(['The mill handbook']);

  for (const [processor, label] of [
    ['site', 'Stay within'],
    ['extract', 'Fields by selector'],
  ] as const) {
    await editor.open(`/flows/mirror-site?processor=${processor}`);
    await expect(editor.inspector.getByText(label, { exact: true })).toBeVisible();
    await editor.checkScreen(`crawl-form-${processor}`);
  }
});
