import { defineService } from '@millrace/sdk';
import { cachedLookup, cacheForSetting, lookupValueFieldSetting } from '@millrace/sdk/kit/lookup/cached-lookup';
import { LOOKUP } from '@millrace/sdk/kit/lookup/lookup-service';
import { accessSettings, connectionSettings, projectionSetting } from '@millrace/sdk/kit/mongo/settings';
import { z } from 'zod';
import { place } from './place.ts';

const config = z.strictObject({
  ...connectionSettings,
  lookupValueField: lookupValueFieldSetting,
  projection: projectionSetting(),
  cacheFor: cacheForSetting,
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
  place,
  start: async (settings, context) =>
    cachedLookup(settings, context, (await import('./lookup/mongo-lookup.ts')).lookupTable(settings, context)),
  check: async (settings, context) => (await import('./lookup/check.ts')).checkLookup(settings, context),
});
