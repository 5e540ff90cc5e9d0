import { type Conversion, type Converter, ITS_INPUT, Unconvertible } from '../conversion.ts';
import type { Processor } from '../model.ts';
import type { Part } from '../part.ts';
import { duckSqlOf } from './sql/calcite.ts';

const ROLE = 'enrichment.role';
const USUAL_SQL =
  'SELECT original.*, enrichment.* FROM original LEFT OUTER JOIN enrichment ON original.id = enrichment.id';
const WRAP = `return { pair: attributes['enrichment.group.id'], attributes: { ...attributes }, record };`;

function fork(): Conversion {
  const mark = { name: 'Mark as enrichment', type: 'UpdateAttribute', config: { set: { [ROLE]: 'ENRICHMENT' } } };
  return {
    type: 'UpdateAttribute',
    config: { set: { 'enrichment.group.id': '${UUID()}', [ROLE]: 'ORIGINAL' } },
    outlets: { original: 'success', enrichment: { through: [mark] } },
  };
}

/** The roles of the records that leave a processor by a relationship. */
function rolesOf(part: Part, from: Processor, relationship: string, seen = new Set<Processor>()): string[] {
  if (from.type === 'ForkEnrichment') return [relationship];
  const given = from.properties.find(({ key }) => key === ROLE)?.value;
  if (given) return [given.toLowerCase()];
  if (seen.has(from)) return [];
  seen.add(from);
  return part.around.graph.entries(from).flatMap((entry) => rolesOf(part, entry.from, entry.relationship, seen));
}

function joinBySql(part: Part, isForked: boolean): Conversion {
  const inputFrom = (from: Processor, relationship: string): string =>
    [...new Set(rolesOf(part, from, relationship))].join();
  const inputs = part.around.graph
    .entries(part.processor)
    .map(({ from, relationship }) => inputFrom(from, relationship));
  if ([...new Set(inputs)].sort().join(' ') !== 'enrichment original')
    throw new Unconvertible('Its originals and its enrichments do not come by connections of their own.');
  const sql = duckSqlOf(part, part.text('SQL') ?? USUAL_SQL);
  part.skip('Timeout');
  const outlets = { joined: 'success', timeout: [], original: ITS_INPUT } as Conversion['outlets'];
  if (!isForked) return { type: 'QueryRecord', config: { sql }, inputFrom, outlets };
  // Each record fetches its own enrichment, so records with one key bring the same row several times.
  if (!/^select\b/i.test(sql)) throw new Unconvertible('Its SQL does not begin with SELECT.');
  part.differs('Enrichments that are equal count once.');
  return {
    type: 'QueryRecord',
    config: { sql: `WITH enrichment AS (SELECT DISTINCT * FROM fetched)\n${sql}` },
    inputFrom: (from, relationship) => inputFrom(from, relationship).replace('enrichment', 'fetched'),
    outlets,
  };
}

/** The code that makes one record of `original` and `enrichment`. */
function joining(part: Part, strategy: string): string {
  if (strategy === 'wrapper') return 'return { original: original.record, enrichment: enrichment.record };';
  const path = part.fixed('Insertion Record Path')?.trim() ?? '/';
  if (!/^(\/|(\/[A-Za-z_]\w*)+)$/.test(path)) throw new Unconvertible('Its Insertion Record Path is more than names.');
  const target = `original.record${path.replace(/\/(?=\w)/g, '?.').replace('/', '')}`;
  return `Object.assign(${target} ?? {}, enrichment.record);\nreturn original.record;`;
}

function join(part: Part): Conversion {
  const strategy = part.choice('Join Strategy') ?? 'wrapper';
  const isForked = part.around.graph.upstream(part.processor).some(({ type }) => type === 'ForkEnrichment');
  part.service('Original Record Reader');
  part.service('Enrichment Record Reader');
  part.skip('Default Decimal Precision', 'Default Decimal Scale', 'Maximum Number of Bins');
  part.skip(strategy === 'sql' ? 'Insertion Record Path' : 'SQL');
  if (strategy === 'sql') return joinBySql(part, isForked);
  if (!isForked) throw new Unconvertible('It pairs records by their place in two FlowFiles. Use Join, with a key.');
  part.differs('Each record is enriched alone, and must get exactly one record back.');
  const code = [
    `const [original, enrichment] = ['ORIGINAL', 'ENRICHMENT'].map((role) => record.records.find((it) => it.attributes['${ROLE}'] === role));`,
    'Object.assign(attributes, (original ?? enrichment).attributes);',
    'if (!original || !enrichment) {',
    "  route('timeout');",
    '  return record.records.map((it) => it.record);',
    '}',
    joining(part, strategy),
  ].join('\n');
  return {
    type: 'Script',
    config: { code, relationships: ['timeout'] },
    before: [
      { name: 'Note the pair', type: 'Script', config: { code: WRAP } },
      {
        name: 'Wait for both',
        type: 'Collect',
        config: { key: ['pair'], size: 2, wait: part.fixed('Timeout') ?? '10 min' },
      },
    ],
    outlets: { joined: 'success', original: ITS_INPUT },
    discard: ['dropped'],
  };
}

export const enrichmentConverters: Record<string, Converter> = { ForkEnrichment: fork, JoinEnrichment: join };
