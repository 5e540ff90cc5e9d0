import { describe, expect, test } from 'vitest';
import { jsonLines, parseLines, Terminal } from '../../../../test-support/cli.ts';

describe('eval', () => {
  test('prints text for an expression and values for a path', async () => {
    const terminal = new Terminal();
    terminal.write('teas.csv', 'name;kg\nAssam;2\nSencha;5\n');
    const run = async (...args) => (await terminal.run(['eval', ...args])).stdout;
    expect(await run('${name}:${kg:plus(${extra})}', 'teas.csv', '-a', 'extra=1')).toBe('"Assam:3"\n"Sencha:6"\n');
    expect(await run('/name[../kg > 2]', 'teas.csv')).toBe('[]\n["Sencha"]\n');
    expect(await run('${a:toUpper()}', '-a', 'a=x=y')).toBe('"X=Y"\n');
  });

  test('shows the column of a syntax error', async () => {
    const { status, stdout, stderr } = await new Terminal().run(['eval', '${a:trimm()}']);
    expect([status, stdout]).toEqual([2, '']);
    expect(stderr).toMatch(/"trim"\? \(column 5\).*\n {2}\$\{a:trimm\(\)\}\n {6}\^\n$/);
  });

  test('goes on past records that fail, and says which', async () => {
    const terminal = new Terminal();
    terminal.write('in.jsonl', '{"n":0}\n{"n":4}\n{oops\n');
    const { status, stdout, stderr } = await terminal.run(['eval', 'divide(8, /n)', 'in.jsonl']);
    expect([status, stdout]).toEqual([1, '[2]\n']);
    expect(stderr).toContain('Record 1: divide() at column 1: Cannot divide by zero.');
    expect(stderr).toContain('Line 3');
    expect(await terminal.run('eval /n absent.jsonl')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('absent.jsonl'),
    });
  });
});

test('a record that takes two routes reaches each connection once, and its story shows both', async () => {
  const terminal = new Terminal();
  terminal.write('in.jsonl', jsonLines([{ n: 1 }, { n: 2 }, { n: 3 }]));
  const write = (path) => ({ type: 'WriteFile', config: { path } });
  terminal.write('flow.json', {
    millrace: 1,
    name: 'Routes',
    processors: {
      read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
      route: {
        type: 'Route',
        config: { routes: { low: '/n <= 2', high: '${n:ge(2)}', typo: '${N:gt(0)}' } },
        discard: ['unmatched', 'typo'],
      },
      high: write('high.jsonl'),
      all: write('all.jsonl'),
    },
    connections: [
      { from: 'read', to: 'route' },
      { from: 'route', to: 'high', relationships: ['high'] },
      { from: 'route', to: 'all', relationships: ['low', 'high'] },
    ],
  });
  const { status, stderr } = await terminal.run('run flow.json');
  expect(status).toBe(0);
  expect(stderr).toContain('No record had the field "N". Did you mean "n"?');
  expect(parseLines(terminal.read('high.jsonl'))).toEqual([{ n: 2 }, { n: 3 }]);
  expect(parseLines(terminal.read('all.jsonl'))).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  const [story] = parseLines((await terminal.run('provenance --where n=2 --json')).stdout);
  expect(story.steps.map(({ processor }) => processor).sort()).toEqual(['all', 'high', 'read', 'route']);
});
