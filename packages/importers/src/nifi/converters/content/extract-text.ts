import { Refusal } from '@millrace/records/languages';
import { type Content, isJson } from '../../content.ts';
import { type Conversion, passOn } from '../../conversion.ts';
import { quoted } from '../../expressions.ts';
import type { Part } from '../../part.ts';
import {
  checkPattern,
  groupsIn,
  ignoresLastBreak,
  literally,
  noteLineEnds,
  scriptRegex,
  withoutSpaces,
} from '../../patterns.ts';
import { attributeName } from '../../references.ts';
import { contentFor, noteLines, subjectOf } from './text.ts';

const FLAGS = { i: 'Enable Case-insensitive Matching', m: 'Enable Multiline Mode', s: 'Enable DOTALL Mode' };

type Patterns = [name: string, pattern: string][];

function patternsOf(part: Part): Patterns {
  const flags = Object.entries(FLAGS).flatMap(([flag, name]) => (part.flag(false, name) ? flag : []));
  const isLiteral = part.flag(false, 'Enable Literal Parsing of the Pattern');
  const isSpaced = part.flag(false, 'Permit Whitespace and Comments in Pattern');
  // Letter case is always Unicode's here, and only \n ends a line.
  part.skip('Enable Unicode-aware Case Folding', 'Enable Unix Lines Mode');
  part.expect('false', 'Enable Unicode Predefined Character Classes');
  part.expect('false', 'Enable Canonical Equivalence');
  return part.dynamic().map(([name, given]) => {
    const pattern = isLiteral ? literally(given) : isSpaced ? withoutSpaces(given) : given;
    return [attributeName(name), flags.length > 0 ? `(?${flags.join('')})${pattern}` : pattern];
  });
}

/** For patterns with look-arounds or back-references. */
function scripted(part: Part, patterns: Patterns, hasWhole: boolean): Conversion {
  const entries = patterns.map(
    ([name, pattern]) => `  [${JSON.stringify(name)}, ${scriptRegex(part, pattern, groupsIn(part, pattern))}],`,
  );
  const code = [
    'const patterns = [',
    ...entries,
    '];',
    'let isMatched = false;',
    'for (const [name, pattern] of patterns) {',
    "  for (const [number, group] of (pattern.exec(record.text ?? '') ?? []).entries()) {",
    `    if (!group${hasWhole ? '' : ' || number === 0'}) continue;`,
    "    attributes[name + '.' + number] = group;",
    '    if (number === 1) attributes[name] = group;',
    '    isMatched = true;',
    '  }',
    '}',
    "route(isMatched ? 'matched' : 'unmatched');",
    'return record;',
  ];
  return {
    type: 'Script',
    config: { code: code.join('\n'), relationships: ['matched', 'unmatched'] },
    discard: ['success', 'dropped'],
  };
}

/** A RecordPath for the text that the patterns are to search. */
export function searched(part: Part, content: Content, patterns: string[]): string {
  noteLines(part, content);
  if (content !== 'text') return subjectOf(content);
  for (const pattern of patterns) noteLineEnds(part, pattern);
  const subject = subjectOf(content);
  return patterns.some(ignoresLastBreak) ? `replaceRegex(${subject}, ${quoted('\\r?\\n\\z')}, '')` : subject;
}

export function extractText(part: Part): Conversion {
  const content = contentFor(part);
  const all = part.flag(false, 'Enable Repeating Capture Group');
  const isNamed = part.flag(false, 'Enable Named Groups', 'Enable named group support');
  const hasWhole = part.flag(true, 'Include Capture Group 0');
  const longest = part.integer('Maximum Capture Group Length') ?? 1024;
  const patterns = patternsOf(part);
  if (patterns.length === 0) return passOn({ matched: [], unmatched: 'success' });
  part.differs(`It searches all of a text, and does not cut a value off at ${longest} characters.`);
  const groups = patterns.map(([, pattern]) => groupsIn(part, pattern));
  if (groups.some((it) => it instanceof Refusal)) {
    if (all || isNamed || isJson(content)) for (const [, pattern] of patterns) checkPattern(part, pattern);
    noteLines(part, content);
    return scripted(part, patterns, hasWhole);
  }
  if (groups.includes(0))
    part.differs('A pattern with no group also sets the attribute of its own name, beside NAME.0.');
  if (!hasWhole) part.differs('It also sets NAME.0, and a match counts even if all its groups are empty.');
  // With named groups, NiFi's attribute of the plain name is the whole match.
  const select = Object.fromEntries(patterns.map(([name, pattern]) => [name, isNamed ? `(${pattern})` : pattern]));
  const field = searched(part, content, Object.values(select));
  return {
    type: 'ExtractText',
    config: { select, all: all || undefined, field: field === '/text' ? undefined : field, into: 'attributes' },
    outlets: { matched: 'success' },
  };
}
