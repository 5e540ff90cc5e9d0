import { expect, test } from 'vitest';
import { tabbedToJsonLines } from './tabbed-lines.ts';

test('plain cells are copied, and the others are spelled by the caller', () => {
  const columns = [{ name: 'n', copyAs: 'number' }, { name: 't', copyAs: 'text' }, { name: 'o' }];
  const jsonOf = (cell, column, isPlain) => JSON.stringify([cell, column, isPlain]);
  const lines = tabbedToJsonLines(Buffer.from('7\té !\tü\n\\N\ta"\t\n'), columns, jsonOf);
  expect(
    lines
      .toString()
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { n: 7, t: 'é !', o: ['ü', 2, true] },
    { n: ['\\N', 0, false], t: ['a"', 1, false], o: ['', 2, true] },
  ]);
});
