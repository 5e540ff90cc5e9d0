import { isJson } from '../../content.ts';
import { type AddedStep, type Conversion, ITS_INPUT, type Outlet, passOn, Unconvertible } from '../../conversion.ts';
import { quoted } from '../../expressions.ts';
import type { Part } from '../../part.ts';
import { checkPattern, withoutExpressions } from '../../patterns.ts';
import { attributeName } from '../../references.ts';
import { type Conditions, checkSoleExpressions, joinedBy, joinerOf, routeName } from '../routes.ts';
import { searched } from './extract-text.ts';
import { AS_ITSELF, argumentOf, checkUnread, contentFor, piecesBy, subjectOf } from './text.ts';

const TESTS = new Map([
  ['starts with', 'startsWith'],
  ['ends with', 'endsWith'],
  ['contains', 'contains'],
  ['equals', 'equals'],
  ['matches regular expression', 'matches'],
  ['contains regular expression', 'find'],
]);

/** A Route behind some steps. */
function routing(before: AddedStep[], conditions: Conditions): Conversion {
  if (conditions.length === 0) return passOn({ unmatched: 'success', original: ITS_INPUT });
  const named = conditions.map(([name, test]) => [name, routeName(name), test] as const);
  const routes = Object.fromEntries(named.map(([, route, test]) => [route, test]));
  const [first, ...through] = [...before, { name: 'Route the lines', type: 'Route', config: { routes } }];
  const outlet = (by: string): Outlet => (through.length > 0 ? { through, by } : by);
  const outlets = Object.fromEntries(
    [...named, ['unmatched', 'unmatched']].map(([name, route]) => [name, outlet(route)]),
  );
  return {
    type: first.type,
    config: first.config,
    outlets: { original: ITS_INPUT, ...outlets },
    discard: before.length > 0 ? ['unmatched'] : [],
  };
}

export function routeOnContent(part: Part): Conversion {
  const content = contentFor(part);
  const isExact = part.choice('Match Requirement') !== 'content must contain match';
  checkUnread(part, 'RouteOnContent.');
  const conditions = part.dynamic().map(([name, pattern]): [string, string] => {
    checkPattern(part, withoutExpressions(pattern));
    if (/^(list|json)$/.test(content) && /^\^?\\[[{]/.test(pattern))
      throw new Unconvertible('It tells a list from a single record, and here records come one by one.');
    const subject = searched(part, content, [pattern]);
    if (!pattern.includes('${'))
      return [
        name,
        `${isExact ? 'matchesRegex' : 'containsRegex'}(${isExact ? subjectOf(content) : subject}, ${quoted(pattern)})`,
      ];
    if (isJson(content)) throw new Unconvertible('Its pattern is computed, and records have fields. Use Route.');
    return [name, `\${text:${isExact ? 'matches' : 'find'}(${argumentOf(pattern, undefined, AS_ITSELF)})}`];
  });
  return routing([], conditions);
}

/** The condition on a line, for each of the user's properties. */
function lineTest(part: Part, line: string): (value: string) => string {
  const strategy = part.choice('Matching Strategy') ?? '';
  const subject = part.flag(true, 'Ignore Leading/Trailing Whitespace') ? `${line}:trim()` : line;
  const ignoresCase = part.flag(false, 'Ignore Case');
  const test = TESTS.get(strategy);
  return (value) => {
    if (strategy === 'satisfies expression') {
      if (/\$\{\s*lineNo\b/.test(value)) throw new Unconvertible('It counts lines. Use Route, with ${file.line}.');
      part.differs('Its expressions get a line without its line break.');
      return value.trim().replace(/\$\{\s*line(?=\s*[:}])/g, `\${${line}`);
    }
    if (!test) throw new Unconvertible('It has no Matching Strategy.');
    if (strategy.endsWith('expression')) {
      checkPattern(part, withoutExpressions(value));
      return `\${${subject}:${test}(${argumentOf(ignoresCase ? `(?i)${value}` : value)})}`;
    }
    const given = argumentOf(value);
    return ignoresCase
      ? `\${${subject}:toLower():${test}(\${literal(${given}):toLower()})}`
      : `\${${subject}:${test}(${given})}`;
  };
}

export function routeText(part: Part): Conversion {
  const content = contentFor(part);
  const joiner = joinerOf(part);
  const test = lineTest(part, isJson(content) ? 'line' : 'text');
  checkUnread(part, 'RouteText.');
  const conditions = part.dynamic().map(([name, value]): [string, string] => [name, test(value)]);
  checkSoleExpressions(conditions);
  if (content === 'text') part.differs('Empty lines are left out.');
  const spell = { name: 'Spell the record', type: 'UpdateAttribute', config: { set: { line: subjectOf(content) } } };
  const before = isJson(content) ? [spell] : content === 'text' ? piecesBy('[^\\r\\n]+') : [];
  return routing(before, joiner ? [['matched', joinedBy(joiner, conditions)]] : conditions);
}

export function scanAttribute(part: Part): Conversion {
  const pattern = part.around.references.filled(part.fixed('Attribute Pattern') ?? '.*');
  const names = pattern
    .replace(/^\^|\$$/g, '')
    .replace(/^\((.*)\)$/, '$1')
    .replaceAll('\\.', '.')
    .split('|');
  if (!names.every((name) => /^\w[\w.-]*$/.test(name)))
    throw new Unconvertible('It chooses attributes by a pattern. Name them in LookupAttribute.');
  if (part.choice('Match Criteria') === 'all must match') {
    if (names.length > 1)
      throw new Unconvertible('All of several attributes must match. Use a LookupAttribute for each.');
    part.differs('A record that lacks the attribute is unmatched.');
  }
  part.expect(undefined, 'Dictionary Filter Pattern');
  const config = { path: part.required('Dictionary File'), format: 'lines', keyField: 'text', valueField: 'text' };
  part.differs('A term that is found is also noted in the attribute scan.NAME. An empty line is the empty term.');
  const service = part.around.draft.addService({
    type: 'FileLookupService',
    name: `${part.component.name} terms`,
    config,
  });
  const attributes = names.map((name) => [`scan.${name}`, `\${${quoted(attributeName(name))}}`]);
  return { type: 'LookupAttribute', config: { service, attributes: Object.fromEntries(attributes) } };
}
