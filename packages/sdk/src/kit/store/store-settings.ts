// The settings and declarations that keyed stores share.
import type { FieldPath } from '@millrace/records';
import { z } from 'zod';
import type { OwnedDefinition } from '../../contract/definition.ts';
import { setting } from '../../contract/settings.ts';
import { type Keyed, rulesOf } from '../units/rules.ts';
import { matchKey } from '../values/value-key.ts';

const mode = setting(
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

const onRemoved = setting(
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

const mirror = setting(
  z.boolean().default(false),
  'Mirror',
  'At the end of a whole run with no failure held, deletes the keys that the run did not bring.',
);

const mirrorLimit = setting(
  z.int().min(0).max(100).default(50),
  'Most to delete (%)',
  'If mirroring would delete more than this share of the stored keys, it deletes nothing and waits for you.',
  { advanced: true, showWhen: { mirror: [true] } },
);

const mirrorConfirmed = setting(
  z.string().optional(),
  'Confirmed deletion',
  'The editor sets this when you let one run delete more than that. It has no effect on any other run.',
  { advanced: true, showWith: 'mirrorConfirmed' },
);

/** A store adds its own `key`, a list of field paths. */
export const storeSettings = { mode, onRemoved, mirror, mirrorLimit, mirrorConfirmed };

export type StoreSettings = z.output<z.ZodObject<typeof storeSettings>> & Keyed & { key: FieldPath[] };
export type Mode = StoreSettings['mode'];

/** Whether a record can change or delete a stored document. */
export function overwrites({ mode, onRemoved }: StoreSettings): boolean {
  return mode !== 'insert' || onRemoved === 'delete';
}

type Declared = 'place' | 'counters' | 'keysOf' | 'canStartOver' | 'reads' | 'replacesOutput' | 'waitsForRunEnd';

/** What the engine must know of a keyed store. `tableOf` names where its records go. */
export function storeDeclarations<Config extends StoreSettings>(
  tableOf: (config: Config) => string,
): Pick<OwnedDefinition<Config>, Declared> {
  return {
    place: tableOf,
    counters: ['inserted', 'updated', 'unchanged'],
    keysOf(batch, config) {
      const [rules, table] = [rulesOf(config), tableOf(config)];
      if (!overwrites(config) || rules.key.length === 0) return undefined;
      return batch.map((index) => {
        const key = rules.keyOf(batch, index);
        return key && `${table}:${key.map(matchKey).join()}`;
      });
    },
    canStartOver: (config) => rulesOf(config).key.length > 0,
    reads: ({ key }) => key,
    replacesOutput: (config) =>
      config.mirror
        ? { setting: 'mirror', advice: 'Read everything in each run, or turn off mirror.', isRefused: true }
        : undefined,
    waitsForRunEnd: (config) =>
      config.mirror ? { setting: 'mirror', advice: 'Turn off mirror, and set onRemoved to "delete".' } : undefined,
  };
}
