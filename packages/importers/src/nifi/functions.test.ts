import { expect, test } from 'vitest';
import { pathWithOwnFunctions, withOwnFunctions } from './functions.ts';

test.each([
  [
    '${a:divide(2)} and ${b: divide (${c:divide(3)})}',
    '${a:divideWhole(2)} and ${b: divideWhole (${c:divideWhole(3)})}',
  ],
  ["${a:append('${b:divide(2)}:divide(')}", "${a:append('${b:divideWhole(2)}:divide(')}"],
  ["it's :divide(2) $${a:divide(2)} ${a:divide(2)}", "it's :divide(2) $${a:divide(2)} ${a:divideWhole(2)}"],
  ['${a:toDecimal()} ${now():toNumber()}', '${a:numberOrNull():toDecimal()} ${now():toNumber()}'],
])('%s', (text, expected) => expect(withOwnFunctions(text)).toBe(expected));

test('in a RecordPath, only calls are renamed', () => {
  expect(pathWithOwnFunctions("concat(divide(/divide, 2), 'divide(')")).toBe(
    "concat(divideWhole(/divide, 2), 'divide(')",
  );
});
