import { defineProcessor, setting } from '@millrace/sdk';
import { changeSource } from '@millrace/sdk/kit/changes/follow-changes';
import { accessSettings, connectionSettings } from '@millrace/sdk/kit/mongo/settings';
import { z } from 'zod';

export const mongoWatch = defineProcessor({
  type: 'MongoWatch',
  form: 'source',
  category: 'source',
  effects: 'reads',
  summary: 'Follows the changes to a MongoDB collection.',
  description:
    'Emits each change from its first start on, in order, with the attribute `change`. After a stop or a crash it ' +
    'goes on behind the last change that it kept, for as long as the server remembers that. An update gives the ' +
    'whole document as it is when it is read. The server must be a replica set or a sharded cluster, as the local one is.',
  icon: 'radio-tower',
  keywords: ['change stream', 'CDC', 'trigger', 'follow', 'tail', 'sync', 'mirror', 'database'],
  keySettings: ['collection'],
  config: z.strictObject({
    ...connectionSettings,
    snapshot: setting(
      z.boolean().default(false),
      'Start with what is stored',
      'Emits the stored documents as new first, and then every change since, with no gap.',
    ),
    ...accessSettings,
  }),
  relationships: {
    new: 'Documents that were inserted.',
    updated: 'Documents that were changed or replaced.',
    removed: 'The _id of each document that was deleted.',
  },
  examples: [
    {
      title: 'Follow orders',
      config: { collection: 'orders' },
      meanwhile: 'An order is inserted, and then deleted.',
      input: [],
      output: { new: [{ _id: 1, status: 'placed' }], removed: [{ _id: 1 }] },
    },
  ],
  ...changeSource,

  async *read(settings, context) {
    yield* (await import('./watch/change-stream.ts')).watch(settings, context);
  },
});
