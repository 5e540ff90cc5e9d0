// The index in which Sugarcube keeps its units.
import { UNIT } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { TYPED_LISTS } from '@millrace/sdk/kit/units/sugarcube';
import { storedName } from './documents.ts';

const KEYWORD = { type: 'keyword' };
const DATE = { type: 'date' };
const PROSE = {
  type: 'text',
  analyzer: 'english',
  fields: { exact: { type: 'text', analyzer: 'standard' }, general: { type: 'text', analyzer: 'trigrams' } },
};

function typedList(name: string): JsonObject {
  const term = { type: 'text', fields: { keyword: { ...KEYWORD, ignore_above: 8191 } } };
  const place = name === UNIT.locations && { location: { type: 'geo_point' } };
  return { type: 'nested', properties: { [storedName(UNIT.idHash)]: KEYWORD, type: KEYWORD, term, ...place } };
}

const FIELDS: [string, JsonObject][] = [
  ...[UNIT.idHash, UNIT.contentHash, UNIT.markers, UNIT.language].map((name): [string, JsonObject] => [name, KEYWORD]),
  ...[UNIT.title, UNIT.description, UNIT.body].map((name): [string, JsonObject] => [name, PROSE]),
  ...TYPED_LISTS.map((name): [string, JsonObject] => [name, typedList(name)]),
  [UNIT.dates, { properties: { fetch: DATE, source: DATE } }],
];

/** It goes by an alias, so that it can be rebuilt under another number. */
export function unitIndex(alias: string, mappings: JsonObject | undefined): JsonObject {
  return {
    aliases: { [alias]: {} },
    settings: {
      analysis: {
        filter: { trigrams: { type: 'ngram', min_gram: 3, max_gram: 3 } },
        analyzer: { trigrams: { tokenizer: 'standard', filter: ['lowercase', 'trigrams'] } },
      },
    },
    mappings: { properties: Object.fromEntries(FIELDS.map(([name, field]) => [storedName(name), field])), ...mappings },
  };
}
