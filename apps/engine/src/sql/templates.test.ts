import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseLines, Terminal } from '../../../../test-support/cli.ts';

function terminalWith(...files) {
  const terminal = new Terminal();
  for (const file of files) cpSync(new URL(`../../../../flows/${file}`, import.meta.url), terminal.path(file));
  return terminal;
}

test('a second night of the sales sync has its changes and deletions, to the cent', async () => {
  const terminal = terminalWith('sync-sales.json', 'data/customers.csv');
  const night = async (...sales) => {
    terminal.write('data/sales.csv', ['invoice,customer_id,amount', ...sales, ''].join('\n'));
    const { status, stderr } = await terminal.run('run sync-sales.json');
    return status === 0 ? terminal.read('output/sales-by-city.csv').trim().split(/\r?\n/).slice(1) : stderr;
  };
  expect(await night('1,101,0.10', '2,101,0.21', '3,102,7.05', '4,103,1.01')).toEqual([
    'Bergen,1,7.05',
    'Cork,2,0.31',
    'Graz,1,1.01',
  ]);
  expect(await night('1,101,0.11', '2,101,0.21', '3,102,7.05')).toEqual(['Bergen,1,7.05', 'Cork,2,0.32']);
  expect(await night('1,101,0.11')).toContain('mirror_deletes_too_many');
}, 60_000);

test('each run of the export adds the row that is new', async () => {
  const terminal = terminalWith('export-new-rows.json');
  for (const _ of [1, 2]) expect(await terminal.run('run export-new-rows.json')).toMatchObject({ status: 0 });
  expect(parseLines(terminal.read('output/visits.jsonl'))).toEqual([1, 2].map((id) => ({ id, page: 'teas.html' })));
}, 60_000);
