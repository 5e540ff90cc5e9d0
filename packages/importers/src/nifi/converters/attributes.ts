import { type Conversion, type Converter, ITS_INPUT, passOn, Unconvertible } from '../conversion.ts';
import { asValue, quoted, recordPathOf } from '../expressions.ts';
import { getsMany } from '../grain.ts';
import type { Part } from '../part.ts';
import { attributeName } from '../references.ts';
import { type Conditions, checkSoleExpressions, joinedBy, joinerOf, routeName } from './routes.ts';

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

/** A writer puts even one record in a list, whose first item is then the record. */
function withoutFirstItem(part: Part, path: string): string {
  return getsMany(part) ? path : path.replace(/^\s*\$\.?\[0\]/, '$');
}

function attributePath(part: Part, jsonPath: string): string {
  const [, list] = /^(.+)\.(?:length|size)\(\)\s*$/.exec(jsonPath) ?? [];
  const path = recordPathOf(withoutFirstItem(part, list ?? jsonPath));
  if (list && !path) throw new Unconvertible('It counts the records of a FlowFile. Use Collect.');
  return list ? `count(${path}[*])` : path || 'escapeJson(/)';
}

function evaluateJsonPath(part: Part): Conversion {
  const isForAttributes = part.choice('Destination') === 'flowfile-attribute';
  part.skip('Path Not Found Behavior', 'Max String Length');
  if (part.choice('Return Type') === 'scalar') part.differs('A path that selects a list or an object does not fail.');
  part.skip('Return Type');
  if (isForAttributes) {
    part.differs('A path that selects nothing leaves its attribute unset, and not empty.');
    const set = attributesOf(part, (path) => attributePath(part, path));
    return { type: 'UpdateAttribute', config: { set }, outlets: { matched: 'success', unmatched: [] } };
  }
  const path = recordPathOf(withoutFirstItem(part, part.dynamic()[0]?.[1] ?? '$'));
  if (path === '') return passOn({ matched: 'success', unmatched: [] });
  return { type: 'Split', config: { path, keepParent: false }, outlets: { matched: 'success', unmatched: 'empty' } };
}

/** The field from which an EvaluateJsonPath upstream takes an attribute. */
export function fieldBehind(part: Part, attribute: string): string | undefined {
  const extractors = part.around.graph.upstream(part.processor).filter(({ type }) => type === 'EvaluateJsonPath');
  const path = extractors.flatMap(({ properties }) => properties).find(({ key }) => key === attribute)?.value;
  return path && recordPathOf(path);
}

const ASKS_IF_EMPTY =
  /\$\{\s*'?(?:record\.count|executesql\.row\.count|querydbtable\.row\.count|fileSize)'?(?::toNumber\(\))?:(?:(gt\('?0|ge\('?1)|equals\('?0|le\('?0|lt\('?1)'?\)/g;

/** Where there is a record, its FlowFile was not empty. */
function withoutCounts(part: Part, condition: string): string {
  return condition.replace(ASKS_IF_EMPTY, (_all, isFilled: string | undefined) => {
    part.differs('An empty FlowFile is no record here, so the route for those gets nothing.');
    return `\${literal(${isFilled !== undefined})`;
  });
}

function routeOnAttribute(part: Part): Conversion {
  const joiner = joinerOf(part);
  const conditions: Conditions = part.dynamic().map(([name, test]) => [name, withoutCounts(part, test.trim())]);
  if (conditions.length === 0) return passOn({ unmatched: 'success' });
  if (!joiner) {
    const routes = Object.fromEntries(conditions.map(([name, test]) => [routeName(name), test]));
    return { type: 'Route', config: { routes }, outlets: 'is failure' in routes ? { failure: 'is failure' } : {} };
  }
  checkSoleExpressions(conditions);
  return { type: 'Route', config: { routes: { matched: joinedBy(joiner, conditions) } } };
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
