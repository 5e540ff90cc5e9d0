import { readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines, Terminal } from '../../../../../test-support/cli.ts';

const read = (path) => ({ type: 'ReadFile', config: { path } });
const step = { type: 'UpdateRecord', config: { set: { twice: '${n:multiply(2)}' } } };
const out = (path) => ({ type: 'WriteFile', config: { path } });
const names = (terminal) => readdirSync(terminal.path('out')).sort();
const withFailure = jsonLines([
  { shop: 'a', n: 1 },
  { shop: 'typo', n: 2 },
  { shop: 'a', n: 'x' },
]);
const fixed = jsonLines([{ shop: 'a', n: 1 }]);

test.each([
  ['out/${shop}.csv', 'out/${shop}.csv', 'a.csv'],
  ['out/old.xlsx', 'out/new.xlsx', 'new.xlsx'],
])('the run that takes the place of another removes its partial files: %s', async (before, after, left) => {
  const terminal = new Terminal();
  terminal.write('in.jsonl', withFailure);
  terminal.chain({ read: read('in.jsonl'), step, out: out(before) });
  expect((await terminal.run('run flow.json')).status).toBe(1);
  expect(names(terminal).filter((name) => name.endsWith('.partial'))).toHaveLength(2);
  terminal.write('in.jsonl', fixed);
  terminal.chain({ read: read('in.jsonl'), step, out: out(after) });
  expect((await terminal.run('run flow.json')).status).toBe(0);
  expect(names(terminal)).toEqual([left]);
});

test('a partial file stays for as long as its own failures are held', async () => {
  const terminal = new Terminal();
  terminal.chain({ read: read('in/*.jsonl'), step, out: out('out/${shop}.csv') });
  terminal.write('in/monday.jsonl', withFailure);
  await terminal.run('run flow.json');
  rmSync(terminal.path('in/monday.jsonl'));
  terminal.write('in/tuesday.jsonl', jsonLines([{ shop: 'b', n: 1 }]));
  await terminal.run('run flow.json');
  expect(names(terminal)).toEqual(['a.csv.partial', 'b.csv', 'typo.csv.partial']);
  await terminal.run('failures drop flow.json');
  expect(names(terminal)).toEqual(['a.csv', 'b.csv', 'typo.csv']);
});
