import { isObject, plainText, stringify, type Value } from '@millrace/records';
import { defineService, Fault, jsonObject, setting } from '@millrace/sdk';
import { LOOKUP, type LookupService, type Match } from '@millrace/sdk/kit/lookup/lookup-service';
import { matchKey } from '@millrace/sdk/kit/values/value-key';
import { z } from 'zod';

export const simpleKeyValueLookupService = defineService({
  type: 'SimpleKeyValueLookupService',
  provides: LOOKUP,
  reaches: 'nothing',
  summary: 'Looks keys up in a small table that is part of the flow.',
  description:
    'A key matches the entry whose name is its text, so `7`, `7.0` and `"7"` all find the entry `7`, and `"07"` does not. ' +
    'An entry may hold any JSON value. The lookup must have one key, whose name does not matter.',
  icon: 'table-2',
  keySettings: ['entries'],
  config: z.strictObject({
    entries: setting(jsonObject(), 'Entries', 'Each key with the value that it gives.', { keyTitle: 'Key' }),
  }),

  start({ entries }): LookupService {
    const table = new Map<string, Match>();
    for (const [key, value] of Object.entries(entries))
      table.set(matchKey(key), { json: stringify(value), several: false });
    const find = (key: Value | undefined): Match | null =>
      key === undefined || key === null || Array.isArray(key) || isObject(key)
        ? null
        : (table.get(matchKey(plainText(key))) ?? table.get(matchKey(key)) ?? null);
    return {
      by(fields) {
        if (fields.length === 1) return async ([keys = []]) => keys.map(find);
        throw new Fault(
          'one_key_only',
          `SimpleKeyValueLookupService takes one key, but the lookup has ${fields.length}: ${fields.join(', ')}. Remove all but one.`,
        );
      },
    };
  },

  check: ({ entries }) => [{ name: 'Read', ok: true, message: `Entries: ${Object.keys(entries).length}.` }],
});
