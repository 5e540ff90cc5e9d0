import {
  defineProcessor,
  fieldPath,
  type ProcessorContext,
  type ProcessorDefinition,
  type Step,
  setting,
} from '@millrace/sdk';
import {
  COMBINE_COUNTERS,
  type Combination,
  combineWithStored,
  type FindStored,
} from '@millrace/sdk/kit/units/combine';
import { keyOrPreset, presetSetting, rulesOf } from '@millrace/sdk/kit/units/rules';
import { z } from 'zod';
import { documentId, toRecord } from './documents.ts';
import { accessSettings, indexSetting, place, urlSetting } from './settings.ts';

const config = z
  .strictObject({
    url: urlSetting,
    index: indexSetting,
    key: setting(
      z.array(fieldPath()).default([]),
      'Key',
      "The fields that make the document's id, as in ElasticStore.",
    ),
    preset: presetSetting("Finds units by their id hash, and merges them by Sugarcube's rules."),
    ...accessSettings,
  })
  .superRefine(keyOrPreset);

async function start(
  combination: Combination,
  settings: z.output<typeof config>,
  context: ProcessorContext,
): Promise<Step> {
  const client = new (await import('./client.ts')).ElasticClient(settings, context);
  const find: FindStored = async (keys) => {
    const ids = keys.map(documentId);
    const stored = await client.get([...new Set(ids)].filter((id) => id !== undefined));
    if (!stored)
      context.warn('elastic_no_index', `There is no index "${settings.index}" yet, so no record is matched.`);
    return ids.map((id) => {
      const document = id === undefined ? undefined : stored?.get(id);
      return document && toRecord(document.source, settings);
    });
  };
  const rules = rulesOf(settings);
  return {
    onBatch: (batch, count) => combineWithStored(batch, count, { combination, rules, find }),
    close: () => client.close(),
  };
}

function combining(combination: Combination, type: string): ProcessorDefinition {
  const [winner, name] = combination === 'complement' ? ['the index', 'Assam TGFOP'] : ['the record', 'Assam'];
  return defineProcessor({
    type,
    form: 'step',
    category: 'lookup',
    effects: 'reads',
    icon: 'database-zap',
    summary: `Merges each record with its document in Elasticsearch or OpenSearch, and ${winner} wins.`,
    description:
      'The document is found by its id, so it need not be searchable yet. Objects merge at every depth, and what only ' +
      'one of the two has is kept. A record with no document, or no key, passes unchanged. Nothing is written.',
    keywords: [combination, 'OpenSearch', 'Elasticsearch', 'merge', 'annotations', `elastic_${combination}`],
    keySettings: ['index', 'key', 'preset'],
    config,
    place,
    relationships: { success: 'Every record, merged if it is stored.' },
    counters: COMBINE_COUNTERS,
    examples: [
      {
        title: `Add what is stored, and let ${winner} name the tea`,
        indexes: { teas: { 'A-1': { sku: 'A-1', name: 'Assam TGFOP', note: 'Malty' } } },
        config: { url: 'http://localhost:9200', index: 'teas', key: ['sku'] },
        input: [{ sku: 'A-1', name: 'Assam' }, { sku: 'B-2' }],
        output: { success: [{ sku: 'A-1', name, note: 'Malty' }, { sku: 'B-2' }] },
      },
    ],
    reads: ({ key }) => key,
    start: (settings, context) => start(combination, settings, context),
  });
}

export const elasticComplement = combining('complement', 'ElasticComplement');
export const elasticSupplement = combining('supplement', 'ElasticSupplement');
