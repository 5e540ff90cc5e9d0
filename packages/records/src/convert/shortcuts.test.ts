import fc from 'fast-check';
import { expect, test } from 'vitest';
import { convert, FIELD_TYPES } from '../convert.ts';
import { stringify } from '../json-text.ts';
import { shortcutFor } from './shortcuts.ts';

const texts = fc.oneof(
  fc.stringMatching(/^-?\d{1,17}([.,]\d{1,5})?$/),
  fc.stringMatching(/^-?\d{1,2}\.\d{2,4}$/),
  fc.stringMatching(/^\d{4}-[01]\d-[0-3]\d(T[0-2]\d:[0-6]\d:[0-6]\d(\.\d{3})?Z?)?$/),
  fc.constantFrom('true', 'false', '-0', '-0.0'),
);
const settings = fc.record({
  decimalMark: fc.constantFrom(undefined, '.' as const, ',' as const),
  timeZone: fc.constantFrom(undefined, 'Asia/Tokyo'),
  doubtsPoint: fc.boolean(),
});

test('a shortcut gives what converting does', () => {
  let taken = 0;
  const property = fc.property(texts, settings, (text, options) => {
    for (const type of [...FIELD_TYPES, 'infer'] as const) {
      const json = shortcutFor(type, options)(JSON.stringify(text));
      if (json === undefined) continue;
      taken++;
      expect(json).toBe(stringify(convert(text, type, options)));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 3000 });
  expect(taken).toBeGreaterThan(1000);
});
