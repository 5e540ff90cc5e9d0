// The settings that keyed stores share.
import { z } from 'zod';
import { setting } from '../../contract/settings.ts';

export const modeSetting = setting(
  z.enum(['merge', 'deep', 'replace', 'insert']).default('merge'),
  'If the key is stored',
  "Merge sets the record's top-level fields and keeps the others. A deep merge does so inside objects too. Insert never changes a document: a record that differs from it fails.",
  {
    labels: {
      merge: 'Merge into the document',
      deep: 'Merge at every depth',
      replace: 'Replace the document',
      insert: 'Insert only',
    },
  },
);

export const onRemovedSetting = setting(
  z.enum(['fail', 'delete', 'store']).default('fail'),
  'If a record is marked removed',
  'Crawl, ReadFile and MongoWatch set the attribute change to "removed" for what is gone. No field of a record can cause a deletion.',
  {
    labels: {
      fail: 'Send it to failure',
      delete: 'Delete the document with its key',
      store: 'Store it like any other',
    },
  },
);

/** Whether a record can change or delete a stored document. */
export function overwrites({ mode, onRemoved }: { mode: string; onRemoved: string }): boolean {
  return mode !== 'insert' || onRemoved === 'delete';
}
