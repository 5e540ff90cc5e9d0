import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { TestMongod } from '../test-support/mongod.ts';
import { field, region } from './support/data-views.ts';
import { expect, test } from './support/index.ts';

const EXAMPLES = join(import.meta.dirname, '../flows');

let mongod: TestMongod;

test.beforeAll(async () => {
  mongod = await TestMongod.start();
});

test.afterAll(() => mongod.stop());

test('a CSV file becomes a public stream, with a tree of fragments and readable RDF', async ({
  page,
  editor,
  engine,
}) => {
  cpSync(EXAMPLES, engine.flows, {
    recursive: true,
    filter: (path) => path === EXAMPLES || /data$|-levels/.test(path),
  });
  const flow = JSON.parse(engine.read('publish-levels.json'));
  flow.processors.store.config.uri = mongod.uri;
  engine.write('publish-levels.json', flow);
  await editor.open('/flows/publish-levels?processor=store');
  await editor.startFlow();
  await editor.checkScreen('stream-settings');

  await page.getByRole('link', { name: 'Streams' }).click();
  const stream = region(page, 'Water levels');
  await expect(stream).toContainText('72 members in 13 fragments');
  await expect(stream).toContainText('Public');
  await stream.getByRole('button', { name: 'Tailrace & sluice' }).click();
  const pages = stream.getByRole('listitem').filter({ hasText: /^time-/ });
  await expect(pages).toHaveText([/00:00 UTC.*09:00 UTC10 membersClosed/, /10 membersClosed/, /4 membersOpen/]);
  await editor.checkScreen('streams');
  await pages.last().getByRole('button', { name: '4 members' }).click();
  const members = page.getByRole('list', { name: 'Members' }).getByRole('button');
  await expect(members).toHaveCount(4);
  await members.last().click();
  await expect(region(page, 'Statements')).toContainText(`<${await members.last().innerText()}>`);
  await editor.checkScreen('stream-members');
  await page.keyboard.press('Escape');
  const address = await pages.last().getByRole('link').getAttribute('href');
  expect(await (await fetch(new URL(address ?? '', engine.link))).text()).toContain('tree:member');

  await page.getByRole('link', { name: 'Provenance' }).click();
  await region(page, 'Records found').getByText('Delivered').first().click();
  const rdf = field(region(page, 'Record'), 'rdf');
  await rdf.click();
  await expect(rdf).toContainText('sosa:resultTime "2026-04-12T');
  await editor.checkScreen('rdf-story');
});
