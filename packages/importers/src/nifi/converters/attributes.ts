import { type Conversion, type Converter, ITS_INPUT, passOn, Unconvertible } from '../conversion.ts';
import { asValue, isSoleExpression, quoted, recordPathOf } from '../expressions.ts';
import { formatDownstream } from '../formats.ts';
import type { Part } from '../part.ts';
import { attributeName } from '../references.ts';

/** The field in which ReadFile puts a line of text. */
const LINE = '/text';

/** The user's properties, as what UpdateAttribute sets. */
export function attributesOf(part: Part, convert: (value: string) => string = asValue): Record<string, string> {
  return Object.fromEntries(part.dynamic().map(([name, value]) => [attributeName(name), convert(value)]));
}

function updateAttribute(part: Part): Conversion {
  if (part.component.annotationData.includes('<rules>')) {
    throw new Unconvertible('It has advanced rules. Write them with Route, or with ifElse in UpdateAttribute.');
  }
  part.expect('do not store state', 'Store State');
  part.skip('Stateful Variables Initial Value', 'canonical-value-lookup-cache-size');
  const deleted = part.fixed('Delete Attributes Expression')?.split('|') ?? [];
  const names = deleted.map((name) => name.replaceAll('\\.', '.'));
  const plain = names.filter((name) => /^[\w.-]+$/.test(name));
  if (plain.length < names.length) part.differs('It deletes no attributes by a pattern. Sinks store no attributes.');
  const set = { ...attributesOf(part), ...Object.fromEntries(plain.map((name) => [attributeName(name), null])) };
  return Object.keys(set).length > 0 ? { type: 'UpdateAttribute', config: { set } } : passOn();
}

function evaluateJsonPath(part: Part): Conversion {
  const isForAttributes = part.choice('Destination') === 'flowfile-attribute';
  part.skip('Path Not Found Behavior', 'Max String Length');
  if (part.choice('Return Type') === 'scalar') part.differs('A path that selects a list or an object does not fail.');
  part.skip('Return Type');
  if (isForAttributes) {
    part.differs('A path that selects nothing leaves its attribute unset, and not empty.');
    const set = attributesOf(part, (path) => recordPathOf(path) || 'escapeJson(/)');
    return { type: 'UpdateAttribute', config: { set }, outlets: { matched: 'success', unmatched: [] } };
  }
  const path = recordPathOf(part.dynamic()[0]?.[1] ?? '$');
  if (path === '') return passOn({ matched: 'success', unmatched: [] });
  return { type: 'Split', config: { path, keepParent: false }, outlets: { matched: 'success', unmatched: 'empty' } };
}

/** The field from which an EvaluateJsonPath upstream takes an attribute. */
export function fieldBehind(part: Part, attribute: string): string | undefined {
  const extractors = part.around.graph.upstream(part.processor).filter(({ type }) => type === 'EvaluateJsonPath');
  const path = extractors.flatMap(({ properties }) => properties).find(({ key }) => key === attribute)?.value;
  return path && recordPathOf(path);
}

function extractText(part: Part): Conversion {
  const { graph } = part.around;
  const sources = graph.upstream(part.processor).filter((it) => graph.feeders(it).length === 0);
  const getsLines = sources.length > 0 && sources.every((it) => formatDownstream(part.other(it)).name === 'lines');
  if (!getsLines)
    throw new Unconvertible(
      'It searches whole contents, and records have fields. Use replaceRegex in UpdateAttribute.',
    );
  const flags = part.flag(false, 'Enable Case-insensitive Matching') ? '(?i)' : '';
  for (const mode of [
    'Enable repeating capture group',
    'Enable named group support',
    'Enable Literal Parsing of the Pattern',
    'Permit Whitespace and Comments in Pattern',
  ]) {
    part.expect('false', mode);
  }
  part.skip('Character Set', 'Maximum Buffer Size', 'Maximum Capture Group Length', 'Include Capture Group 0');
  const patterns = part.dynamic((key) => !/^Enable |^extract-text-/.test(key));
  const set = patterns.flatMap(([name, pattern]) => {
    const groups = pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]?/g, '').match(/\((?!\?)|\(\?<\w/g)?.length ?? 0;
    const matching = `${LINE}[containsRegex(., ${quoted(flags + pattern)})]`;
    const group = (number: number): string =>
      `replaceRegex(${matching}, ${quoted(`${flags}^.*?(${pattern}).*$`)}, '$${number + 1}')`;
    const numbered = Array.from({ length: Math.min(groups, 40) + 1 }, (_, number) => [
      `${name}.${number}`,
      group(number),
    ]);
    return [[name, group(Math.min(groups, 1))], ...numbered];
  });
  const any = flags + patterns.map(([, pattern]) => `(?:${pattern})`).join('|');
  const through = [
    { name: 'Did it match?', type: 'Route', config: { routes: { matched: `containsRegex(${LINE}, ${quoted(any)})` } } },
  ];
  return {
    type: 'UpdateAttribute',
    config: { set: Object.fromEntries(set) },
    outlets: { matched: { through, by: 'matched' }, unmatched: { through, by: 'unmatched' } },
  };
}

function routeOnAttribute(part: Part): Conversion {
  const [, joiner] = /\b(all|any)\b/.exec(part.choice('Routing Strategy') ?? '') ?? [];
  const conditions = part.dynamic().map(([name, condition]) => [name, condition.trim()] as const);
  if (conditions.length === 0) return passOn({ unmatched: 'success' });
  if (!joiner) {
    // Every processor has a failure of its own.
    const routes = Object.fromEntries(
      conditions.map(([name, test]) => [name === 'failure' ? 'is failure' : name, test]),
    );
    return { type: 'Route', config: { routes }, outlets: 'is failure' in routes ? { failure: 'is failure' } : {} };
  }
  if (!conditions.every(([, test]) => isSoleExpression(test)))
    throw new Unconvertible('A condition is not one expression.');
  const joined = conditions.map(([, test]) => `:${joiner === 'all' ? 'and' : 'or'}(${test})`).join('');
  return { type: 'Route', config: { routes: { matched: `\${literal(${joiner === 'all'})${joined}}` } } };
}

function hashContent(part: Part): Conversion {
  const isOld = part.type === 'HashContent';
  const algorithm = part.fixed('Hash Algorithm') ?? (isOld ? 'MD5' : 'SHA-256');
  const name = isOld ? (part.fixed('Hash Attribute Name') ?? 'hash.value') : `content_${algorithm}`;
  part.differs("It hashes each record's JSON, so the hashes are not NiFi's.");
  return { type: 'UpdateAttribute', config: { set: { [name]: `hash(escapeJson(/), ${quoted(algorithm)})` } } };
}

function retryFlowFile(part: Part): Conversion {
  const counter = `attributes[${JSON.stringify(part.fixed('Retry Attribute') ?? 'flowfile.retries')}]`;
  const most = part.integer('Maximum Retries') ?? 3;
  if (part.flag(true, 'Penalize Retries')) part.differs('A record is sent round again at once, with no penalty.');
  const code = [
    `const tries = Number(${counter} ?? 0) + 1;`,
    `${counter} = String(tries);`,
    `route(tries > ${most} ? 'retries_exceeded' : 'retry');`,
    'return record;',
  ].join('\n');
  return {
    type: 'Script',
    config: { code, relationships: ['retry', 'retries_exceeded'] },
    discard: ['success', 'dropped'],
  };
}

function log(part: Part): Conversion {
  const texts = [part.text('Log prefix'), part.text('Log message')];
  const message = texts.filter(Boolean).join(' ');
  if (message.includes('${'))
    part.differs('Its message is printed as it is, followed by the record and its attributes.');
  part.skip('Log Level', 'Log Payload', 'Log FlowFile Properties', 'Output Format', 'Character Set');
  if (part.choice('Attributes to Log Regular Expression')?.match(/^(?!\.\*$)/))
    part.differs('It prints all attributes.');
  return { type: 'Log', config: { message: message || undefined, attributes: true } };
}

export const attributeConverters: Record<string, Converter> = {
  UpdateAttribute: updateAttribute,
  EvaluateJsonPath: evaluateJsonPath,
  ExtractText: extractText,
  PartitionRecord: (part) => ({
    type: 'UpdateAttribute',
    config: { set: attributesOf(part, (path) => path) },
    outlets: { original: ITS_INPUT },
  }),
  RouteOnAttribute: routeOnAttribute,
  HashContent: hashContent,
  CryptographicHashContent: hashContent,
  RetryFlowFile: retryFlowFile,
  LogAttribute: log,
  LogMessage: log,
};
