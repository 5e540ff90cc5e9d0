import { expect, test } from 'vitest';
import { readPasted } from './pasted-samples.ts';

test.each([
  '{"n":18014398509481985}\n{"n":1.50}',
  '\uFEFF{"n": 18014398509481985},\r\n\r\n{"n": 1.50},\r\n',
  '[\n  {"n": 18014398509481985},\n  {"n": 1.50}\n]',
  '{\n  "n": 18014398509481985\n},\n{\n  "n": 1.50\n}',
  '{\n  "n": 18014398509481985\n}\n{\n  "n": 1.50\n}',
])('reads %j without changing a digit', (text) => {
  expect(readPasted(text)).toEqual([{ record: '{"n":18014398509481985}' }, { record: '{"n":1.50}' }]);
});

test.each([
  ['{"a":1}\n\n{"a":}', /^Line 3 is not JSON/],
  ['[{"a":1}, 2]', /^Item 2 is not a record/],
  ['a,b\n1,2', /^This is not JSON/],
  ['"text"', /^This is not a record/],
])('says what is wrong with %j', (text, message) => {
  expect(() => readPasted(text)).toThrow(message);
});
