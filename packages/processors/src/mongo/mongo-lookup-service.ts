import { defineService, duration, fieldPath, setting } from '@millrace/sdk';
import { LOOKUP } from '@millrace/sdk/kit/lookup/lookup-service';
import { accessSettings, connectionSettings, projectionSetting } from '@millrace/sdk/kit/mongo/settings';
import { z } from 'zod';

const config = z.strictObject({
  ...connectionSettings,
  lookupValueField: setting(
    z
      .string()
      .transform((text) => text.trim() || undefined)
      .pipe(fieldPath().optional())
      .optional(),
    'Lookup Value Field',
    'The field of the matching document that becomes the result. Leave it empty for the whole document.',
    { placeholder: 'The whole document' },
  ),
  projection: projectionSetting(),
  cacheFor: setting(
    duration().prefault('1s'),
    'Cache for',
    'How old an answer may be, and so how late a change by another program may show. 0s asks for every batch.',
    { widget: 'duration', advanced: true },
  ),
  ...accessSettings,
});

export type LookupConfig = z.output<typeof config>;

export const mongoDbLookupService = defineService({
  type: 'MongoDBLookupService',
  provides: LOOKUP,
  summary: 'Looks keys up in a MongoDB collection.',
  description:
    'Asks once for all the keys of a batch. A key matches its own type first, and then the same thing spelled as text, ' +
    'a number or an ObjectId: `"7"` finds `7`, but `"07"` does not. Keys are always values, never operators. ' +
    'Of several matches, the one with the lowest `_id` is used. ' +
    'A cached answer is dropped after **Cache for**, and at once when this engine writes to the collection.',
  icon: 'database',
  keySettings: ['collection', 'lookupValueField'],
  config,
  start: async (settings, context) => new (await import('./lookup/mongo-lookup.ts')).MongoLookup(settings, context),
  check: async (settings, context) => (await import('./lookup/check.ts')).checkLookup(settings, context),
});
