import { isJsonObject } from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';
import { contentsOf } from '../../content.ts';
import { type Conversion, ITS_INPUT, Unconvertible } from '../../conversion.ts';
import { maskExpressions } from '../../expressions.ts';
import { parseLenientJson } from '../../json-text.ts';
import type { Part } from '../../part.ts';

const OPERATIONS = /^(shift|default|remove|cardinality|sort|modify-(default|define|overwrite)(-beta)?)$/;
const STRING_OR_COMMENT = /"(?:[^"\\]|\\.)*"|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

function mapTexts(json: Json, change: (text: string) => string): Json {
  if (typeof json === 'string') return change(json);
  if (Array.isArray(json)) return json.map((item) => mapTexts(item, change));
  if (!isJsonObject(json)) return json;
  return Object.fromEntries(Object.entries(json).map(([key, item]) => [change(key), mapTexts(item, change)]));
}

/** Jolt's JSON may have comments. Its expressions, with their own quotes, stand aside while it is parsed. */
function parseSpec(text: string): Json | undefined {
  const { masked, unmask } = maskExpressions(text);
  const json = parseLenientJson(masked.replace(STRING_OR_COMMENT, (token) => (token[0] === '"' ? token : ' ')));
  return json === undefined ? undefined : mapTexts(json, unmask);
}

function specOf(part: Part): Json {
  const given = part.text('Jolt Specification');
  if (!given) throw new Unconvertible('It has no Jolt Specification.');
  const asGiven = parseSpec(given);
  const spec = asGiven ?? parseSpec(part.around.references.filled(part.settled(given) ?? ''));
  if (spec === undefined)
    throw new Unconvertible('Its spec is in a file, is computed, or is not JSON. Paste it into a Jolt step.');
  if (asGiven === undefined) part.differs('Its spec is written into the step, with the values that it has now.');
  return spec;
}

function chainOf(part: Part): JsonObject[] {
  const kind = (part.choice('Jolt Transform', 'Jolt Transformation DSL') ?? 'chain').replace('jolt-transform-', '');
  const operation = kind === 'card' ? 'cardinality' : kind;
  if (operation === 'sort') part.skip('Jolt Specification');
  const chain: Json =
    operation === 'chain'
      ? specOf(part)
      : [{ operation, ...(operation !== 'sort' && OPERATIONS.test(operation) && { spec: specOf(part) }) }];
  if (!Array.isArray(chain) || !chain.every(isJsonObject))
    throw new Unconvertible('Its spec is no list of operations.');
  if (!chain.every((it) => OPERATIONS.test(String(it.operation))))
    throw new Unconvertible('It runs a class of its own. Rewrite that as a Script.');
  part.skip('Custom Transformation Class Name', 'Custom Module Directory', 'Transform Cache Size');
  return chain;
}

function pathsIn(spec: Json | undefined): string[] {
  if (typeof spec === 'string') return [spec];
  return Array.isArray(spec) || isJsonObject(spec) ? Object.values(spec).flatMap(pathsIn) : [];
}

/** Whether the spec takes the list that a FlowFile held, and so must get each record as a list. */
function takesList(part: Part, chain: JsonObject[]): boolean {
  const contents = contentsOf(part);
  const first = chain.find(({ operation }) => operation !== 'sort');
  const entries = Object.entries(isJsonObject(first?.spec) ? first.spec : {});
  const mayBeList = entries.length > 0 && entries.every(([key]) => /^(\*(\[\])?|@|\[?\d+\]?)$/.test(key));
  if (!mayBeList || (contents.length > 0 && contents.every((it) => it === 'object'))) return false;
  const paths = first?.operation === 'shift' ? pathsIn(first.spec) : undefined;
  const [[key, inner] = []] = entries;
  const isOfItems = isJsonObject(inner) && !('$' in inner) && (!paths || paths.some((path) => /\[[&#\]]/.test(path)));
  if (!contents.includes('list') && !isOfItems && !/\d/.test(key ?? '')) {
    part.differs('Its spec gets each record as an object. If it was written for a list of them, turn on asList.');
    return false;
  }
  const shifts = chain.filter(({ operation }) => operation === 'shift');
  const gathers = shifts.some(({ spec }) => pathsIn(spec).some((path) => /^[^[].*\[/.test(path)));
  if (gathers || entries.some(([it]) => !it.startsWith('*')))
    throw new Unconvertible(
      'Its spec gathers or counts the records of a list, which here come one by one. Put Collect before a Jolt step.',
    );
  part.differs('Its spec gets each record as a list of one. If the content was an object, turn off asList.');
  return true;
}

export function jolt(part: Part): Conversion {
  const isOfRecords = part.type === 'JoltTransformRecord';
  if (part.choice('JSON Source') === 'attribute')
    throw new Unconvertible('It reshapes an attribute, and Jolt takes the record.');
  const spec = chainOf(part);
  part.skip('Pretty Print', 'Max String Length', 'Retain Unicode Escape Sequences', 'JSON Source Attribute');
  const asList = !isOfRecords && part.choice('JSON Source') !== 'json_lines' && takesList(part, spec);
  if (spec.some(({ operation }) => operation === 'shift'))
    part.differs('A record of which its spec leaves nothing is discarded as empty.');
  if (/"=\w*(Sum|Subtract|avg|divide|toInteger|toDouble)/.test(JSON.stringify(spec)))
    part.differs('Its arithmetic keeps every digit, where Java rounded or wrapped.');
  return {
    type: 'Jolt',
    config: { spec, asList: asList || undefined },
    outlets: { original: ITS_INPUT },
    discard: ['empty'],
  };
}

export function flattenJson(part: Part): Conversion {
  const mode = part.choice('Flatten Mode') ?? 'keep arrays';
  const separator = part.fixed('Separator') ?? '.';
  const reverse = part.choice('Return Type') === 'unflatten';
  if (!part.flag(false, 'Ignore Reserved Characters'))
    part.differs(`A name with "${separator}" or a bracket in it is taken as it is. NiFi spelled it ["name"].`);
  if (mode !== 'keep arrays' && contentsOf(part).some((it) => it !== 'object'))
    part.differs('It flattens each record by itself, also where NiFi made one object of a list of them.');
  part.skip('Pretty Print JSON');
  // Nesting reads indexes in any mode.
  const lists = mode === 'keep arrays' && !reverse ? undefined : mode === 'keep primitive arrays' ? 'plain' : 'spread';
  return {
    type: 'Flatten',
    config: {
      separator: separator === '.' ? undefined : separator,
      lists,
      brackets: (lists && mode !== 'dot notation') || undefined,
      reverse: reverse || undefined,
    },
  };
}
