import { type JsonObject, stringify } from '@millrace/records';
import { Refusal } from '@millrace/records/languages';
import {
  type Content,
  contentsOf,
  isJson,
  isLiteralReplacement,
  newContentOf,
  replacementOf,
  searchOf,
} from '../../content.ts';
import { type AddedStep, type Conversion, newRecord, Unconvertible } from '../../conversion.ts';
import { asValue, fieldsOfTemplate, isSoleExpression, piecesOf, quoted } from '../../expressions.ts';
import { parseLenientJson } from '../../json-text.ts';
import type { Part } from '../../part.ts';
import {
  groupsIn,
  ignoresLastBreak,
  literally,
  noteLineEnds,
  scriptRegex,
  spansLines,
  withoutExpressions,
} from '../../patterns.ts';
import { AS_ITSELF, argumentOf, contentFor, fromText, inRow, keepText, noteLines, setText, toText } from './text.ts';

/** Which lines it edits, as a condition in JavaScript. */
const LINES: Record<string, string> = {
  all: '',
  'first-line': 'at === 0',
  'last-line': 'at === lines.length - 1',
  'except-first-line': 'at > 0',
  'except-last-line': 'at < lines.length - 1',
};

/** Undefined if it edits the text as a whole. */
function linesOf(part: Part): string | undefined {
  if (part.choice('Evaluation Mode') === 'entire text') {
    part.skip('Line-by-Line Evaluation Mode');
    return undefined;
  }
  return part.choice('Line-by-Line Evaluation Mode') ?? 'all';
}

function objectRecord(text: string, set: JsonObject): Conversion {
  const record = text.includes('${') ? '' : stringify(parseLenientJson(text));
  // JavaScript would round some numbers.
  const fitsScript = record && JSON.stringify(JSON.parse(record)) === record && !record.includes('__proto__');
  const code = fitsScript && `return ${JSON.stringify(JSON.parse(record), null, 2)};`;
  return code ? { type: 'Script', config: { code }, discard: ['dropped'] } : newRecord(set);
}

function replaceContent(part: Part, text: string, lines: string | undefined): Conversion {
  if (lines && lines !== 'all') throw new Unconvertible('It replaces only some lines of each FlowFile.');
  const contents = contentsOf(part);
  if (lines && contents.some((it) => it === 'text' || it === 'unknown'))
    part.differs('It writes its text once. NiFi wrote it for each line of the content, and not at all for none.');
  if (contents.some((it) => /^(list|json|records)$/.test(it) || (it === 'lines' && !lines)))
    part.differs('It writes its text for each record, also where NiFi had several in one FlowFile.');
  part.skip('Character Set', 'Maximum Buffer Size');
  const set = fieldsOfTemplate(text);
  if (set) return objectRecord(text, set);
  const value = isSoleExpression(text) ? text.replace(/\}(?=\s*$)/, ":append('')}") : asValue(text);
  return inRow([setText('Write the text', value), keepText(), ...fromText(part)]);
}

/** NiFi takes a group that the pattern lacks for text. */
function withKnownGroups(piece: string, groups: number): string {
  return piece.replace(/\\.|\$(\d)/gs, (all, digit?: string) => (Number(digit) > groups ? `\\${all}` : all));
}

/** A Script, for what expressions cannot do: look-arounds, back-references, and a choice of lines. */
function scripted(part: Part, regex: string, replacement: string, lines: string | undefined): AddedStep {
  if (replacement.includes('${'))
    throw new Unconvertible('Its pattern needs a Script, and its replacement has expressions. Rewrite it as one.');
  const spelled = isLiteralReplacement(replacement)
    ? replacement.replaceAll('$', '$$$$')
    : replacement.replace(/\\(.)|\$0/gs, (_all, sign?: string) => (sign === '$' ? '$$' : (sign ?? '$&')));
  const edit = `replace(${regex}, ${JSON.stringify(spelled)})`;
  const test = lines && LINES[lines];
  const code = lines
    ? [
        'const lines = record.text.match(/[^\\n]*\\n|[^\\n]+/g) ?? [];',
        `record.text = lines.map((line, at) => ${test ? `${test} ? line.${edit} : line` : `line.${edit}`}).join('');`,
      ]
    : [`record.text = record.text.${edit};`];
  return { name: part.component.name, type: 'Script', config: { code: [...code, 'return record;'].join('\n') } };
}

const edited = (functions: string): AddedStep => setText('Edit the text', `\${field.value${functions}}`);

function regexEdit(part: Part, content: Content, lines: string | undefined): AddedStep {
  const [search, replacement] = [searchOf(part), replacementOf(part)];
  const pattern = withoutExpressions(search);
  if (/^(list|json)$/.test(content) && /\\[[\]]/.test(pattern) && /(?<![[\\])[$^]/.test(pattern))
    throw new Unconvertible('It edits the brackets around a list of records, which here come one by one.');
  if (piecesOf(replacement).some((piece, at) => at % 2 && /\$\d/.test(piece)))
    throw new Unconvertible("Its expressions compute with the pattern's groups. Use ExtractText and UpdateRecord.");
  const groups = groupsIn(part, pattern);
  if (groups instanceof Refusal || (lines && (lines !== 'all' || spansLines(pattern))))
    return scripted(part, scriptRegex(part, search, groups, 'g'), replacement, lines);
  if (content === 'text') noteLineEnds(part, lines ? `(?m)${pattern}` : pattern);
  if (content === 'text' && (lines ? /(?<![[\\])[$^]/.test(pattern) : ignoresLastBreak(pattern)))
    return scripted(part, scriptRegex(part, search, groups, 'g'), replacement, lines);
  const fixed = isLiteralReplacement(replacement)
    ? (piece: string): string => piece.replace(/[\\$]/g, '\\$&')
    : (piece: string): string => withKnownGroups(piece, groups);
  return edited(
    `:replaceAll(${argumentOf(search, undefined, AS_ITSELF)}, ${argumentOf(replacement, fixed, AS_ITSELF)})`,
  );
}

function literalEdit(part: Part, lines: string | undefined): AddedStep {
  const [search, replacement] = [searchOf(part), replacementOf(part)];
  if (!lines || lines === 'all') return edited(`:replace(${argumentOf(search)}, ${argumentOf(replacement)})`);
  if (search.includes('${')) throw new Unconvertible('It searches only some lines, for a text that is computed.');
  return scripted(
    part,
    scriptRegex(part, literally(search), 0, 'g'),
    replacement.replace(/\\|\$(?=\d)/g, '\\$&'),
    lines,
  );
}

function surrounded(before: string, after: string, lines: string | undefined): AddedStep {
  if (!lines) return edited((before && `:prepend(${argumentOf(before)})`) + (after && `:append(${argumentOf(after)})`));
  if (lines !== 'all') throw new Unconvertible('It adds text to only some lines. Rewrite it as a Script.');
  const [start, end] = [before, after].map((it) =>
    argumentOf(it, (piece) => piece.replace(/[\\$\d]/g, '\\$&'), AS_ITSELF),
  );
  const replacement = `\${literal(${start}):append('$1'):append(${end}):append('$2$3')}`;
  return edited(`:replaceAll(${quoted('([^\\r\\n]+)(\\r?\\n)?|(\\r?\\n)')}, ${replacement})`);
}

function editOf(part: Part, content: Content, lines: string | undefined): AddedStep {
  const strategy = part.choice('Replacement Strategy') ?? 'regex replace';
  if (strategy === 'regex replace') return regexEdit(part, content, lines);
  if (strategy === 'literal replace') return literalEdit(part, lines);
  if (content === 'list') throw new Unconvertible('It adds text around a list of records, which here come one by one.');
  if (strategy === 'prepend') return surrounded(replacementOf(part), '', lines);
  if (strategy === 'append') return surrounded('', replacementOf(part), lines);
  if (strategy === 'surround')
    return surrounded(part.text('Text to Prepend') ?? '', part.text('Text to Append') ?? '', lines);
  throw new Unconvertible('It fills attributes into the content. Use evaluateELString() in UpdateRecord.');
}

export function replaceText(part: Part): Conversion {
  const lines = linesOf(part);
  const text = newContentOf(part);
  if (text !== undefined) return replaceContent(part, text, lines);
  const content = contentFor(part);
  const isWhole = content === 'text';
  if (!isWhole && lines && lines !== 'all')
    throw new Unconvertible('It edits only some lines of a FlowFile, and here each is a record. Route by file.line.');
  if (!lines) noteLines(part, content);
  if (!isWhole && /\\[nrR]|[\r\n]/.test(part.text('Search Value') ?? '') && content !== 'line' && !isJson(content))
    throw new Unconvertible('It edits line breaks, and here each line is a record.');
  const steps = [...toText(content), editOf(part, content, isWhole ? lines : undefined), ...fromText(part)];
  return inRow(steps, 'success', { discard: ['dropped'] });
}
