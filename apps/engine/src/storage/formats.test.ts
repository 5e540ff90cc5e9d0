import { cpSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parseLines, Terminal } from '../../../../test-support/cli.ts';
import { Engine } from '../engine.ts';
import { getVersion } from '../flows/versions.ts';
import { DataFolder } from './data-folder.ts';

const FIXTURES = fileURLToPath(new URL('../../../../test-support/fixtures', import.meta.url));
const formats = readdirSync(FIXTURES).filter((name) => name.startsWith('format-'));

function copyOf(fixture) {
  const terminal = new Terminal();
  cpSync(`${FIXTURES}/${fixture}`, terminal.folder, { recursive: true });
  return terminal;
}

function currentFormat() {
  const terminal = new Terminal();
  new DataFolder(terminal.folder);
  return terminal.read('format');
}

test("today's format has a fixture", () => {
  expect(formats).toContain(`format-${currentFormat().trim()}`);
});

test.each(formats)('a data folder of %s keeps its history, failures, crawls, secrets and versions', async (fixture) => {
  const terminal = copyOf(fixture);
  const engine = new Engine({ data: terminal.path('data'), history: { bytes: 2 ** 30, ms: 2 ** 50 }, print() {} });
  const [teas, site] = [terminal.path('flows/teas.json'), terminal.path('flows/site.json')];
  try {
    const { hits } = await engine.search(new Map([['teas', teas]]), { where: 'grams=250' }, 10);
    expect(hits).toMatchObject([{ record: '{"tea":"Assam","grams":250,"from":{"land":"IN","checked":true}}' }]);
    const { steps } = await engine.story('teas', teas, hits[0].id);
    expect(steps.map(({ processor }) => processor).sort()).toEqual(['make', 'once', 'sum', 'weigh']);
    const held = [];
    for await (const { record, attributes } of engine.controller(teas).records('weigh!')) {
      held.push([JSON.parse(record).grams, attributes['error.code']]);
    }
    expect(held).toEqual([['plenty', 'not_a_number']]);
    expect(await engine.secrets.values(engine.flowKey(teas))).toEqual({ pass: 'first flush' });
    const versions = await Promise.all([1, 2].map((number) => getVersion(engine.store, engine.flowKey(teas), number)));
    expect(versions.map(({ text }) => JSON.parse(text).name)).toEqual(['Tea', 'Teas']);
  } finally {
    await engine.close();
  }
  expect(terminal.read('data/format')).toBe(currentFormat());
  const { stdout } = await terminal.run(['crawls', 'items', site, '--data', 'data']);
  expect(stdout).toMatch(/^fetched +http\S+\/\nfetched +http\S+\/green\n$/);
});

test.each(formats)('a run that was interrupted in %s is finished, and its state is kept', async (fixture) => {
  const terminal = copyOf(fixture);
  const run = async (command = 'run') =>
    parseLines((await terminal.run(`${command} flows/teas.json --data data`)).stdout);
  expect(await run()).toEqual([
    { tea: 'Sencha', grams: 100, from: { land: 'JP', checked: true } },
    { tea: 'Assam', grams: 250, from: { land: 'IN', checked: true } },
  ]);
  expect(await run('failures drop')).toEqual([{ count: 3, sum_grams: 400 }]);
  expect(await run()).toEqual([]);
  expect(await run('failures drop')).toEqual([{ count: 3, sum_grams: 400 }]);
});

test('a newer flow file or data folder is refused untouched', async () => {
  const terminal = new Terminal();
  terminal.write('newer.json', '{"millrace": 2}');
  expect(await terminal.run('run newer.json')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('[newer_format]'),
  });
  expect([readdirSync(terminal.folder), terminal.read('newer.json')]).toEqual([['newer.json'], '{"millrace": 2}']);

  terminal.write('.millrace/format', '99\n');
  expect(await terminal.run('serve . --port 0')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('[newer_data_folder]'),
  });
  expect([readdirSync(terminal.path('.millrace')), terminal.read('.millrace/format')]).toEqual([['format'], '99\n']);
});
