import { Cursor, type Mentions } from '../language/cursor.ts';
import { type Argument, located } from '../language/functions.ts';
import { Instant } from '../language/instant.ts';
import { fromNumeric, numericOf } from '../language/numbers.ts';
import { LONGEST_RESULT } from '../language/refusal.ts';
import { isTrue, textOf } from '../language/text.ts';
import { RecordError } from '../record-error.ts';
import type { Value } from '../value.ts';
import type { Call, ExpressionFunction } from './functions/define.ts';
import { expressionFunctions, LEFT_OUT } from './functions/index.ts';
import { type Evaluate, readerOf, type Scope } from './scope.ts';

/** One `${...}`. */
export interface Embedded {
  evaluate: Evaluate;
  lastFunction: string | undefined;
}

export type Part = string | Embedded;

/** Makes a record's value safe for the place where it lands, which the text before it tells. */
export type Escape = (text: string, place: { before: string; lastFunction: string | undefined }) => string;

interface Link {
  definition: ExpressionFunction;
  call: Call;
  at: number;
}

const SPACE = /(?:\s|#[^\n]*)*/y;
const NAME = /[^\s$|{}()[\],:;/*'"#]+/y;
const FUNCTION = /[a-zA-Z]\w*(?=\s*\()/y;
const NUMBER = /[+-]?(0x[\da-f.]+(p[+-]?\d+)?|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)/iy;

export function render(parts: readonly Part[], scope: Scope, escapeValue?: Escape): string {
  let text = '';
  for (const part of parts) {
    if (typeof part === 'string') text += part;
    else {
      const value = textOf(part.evaluate(scope));
      text += escapeValue ? escapeValue(value, { before: text, lastFunction: part.lastFunction }) : value;
    }
    if (text.length > LONGEST_RESULT) {
      throw new RecordError('expression_failed', `The result is longer than ${LONGEST_RESULT} characters.`);
    }
  }
  return text;
}

function quotedText(cursor: Cursor): Argument<Evaluate> | undefined {
  const at = cursor.skipSpace();
  const text = cursor.quoted();
  if (text === undefined) return undefined;
  const parts = text.includes('}') ? template(cursor.inner(text, at + 1)) : [text];
  if (parts.some((part) => typeof part !== 'string')) return { at, evaluate: (scope) => render(parts, scope) };
  const constant = parts.join('');
  return { at, constant, evaluate: () => constant };
}

function argument(cursor: Cursor): Argument<Evaluate> {
  const at = cursor.skipSpace();
  if (cursor.take('${')) return { at, evaluate: embedded(cursor).evaluate };
  const word = cursor.match(/(true|false|null)\b/y);
  const number = word ? undefined : cursor.match(NUMBER);
  if (!word && !number) return quotedText(cursor) ?? cursor.expected("a 'text', a number or ${name}");
  const constant: Value = word ? JSON.parse(word) : fromNumeric(numericOf(number));
  return { at, constant, evaluate: () => constant };
}

function link(cursor: Cursor): Link {
  const at = cursor.skipSpace();
  const name = cursor.match(/\w+/y) ?? cursor.expected('a function');
  if (LEFT_OUT.has(name)) cursor.fail(`There is no ${name}(): ${LEFT_OUT.get(name)}`, at);
  const definition: ExpressionFunction = expressionFunctions.find(name, cursor, at);
  cursor.expect('(');
  const given = cursor.list(')', () => argument(cursor));
  expressionFunctions.check(definition, given, cursor, at);
  return {
    definition,
    at,
    call: located(`${name}()`, cursor.column(at), definition.build(...given.map((it) => it.evaluate))),
  };
}

function nameSubject(cursor: Cursor): Evaluate {
  if (cursor.sees(/\//y)) cursor.fail('Inside ${...} a field is named with dots, as in ${customer.email}');
  const computed = cursor.take('${') ? embedded(cursor) : quotedText(cursor);
  if (computed) return (scope) => readerOf(textOf(computed.evaluate(scope)))(scope);
  const name = cursor.match(NAME) ?? cursor.expected('the name of an attribute or field');
  const [first = '', ...rest] = name.split('.');
  if (first !== 'field') cursor.mentions.reads.push([first, ...rest]);
  return readerOf(name);
}

function chained(links: Link[]): Call {
  const calls = links.map(({ call }) => call);
  return (subject, scope) => {
    let item = subject;
    for (const call of calls) item = call(item, scope);
    return item;
  };
}

/** Runs the links after the first for each value that the first gives. */
function spread(cursor: Cursor, first: Link, links: Link[]): Evaluate {
  const reducerAt = links.findIndex(({ definition }) => definition.reduces);
  const each = chained(reducerAt < 0 ? links : links.slice(0, reducerAt));
  const valuesIn = (scope: Scope): Value[] => {
    const values = first.call(null, scope) as Value[];
    return values.length > 0 ? values : [null];
  };
  if (reducerAt >= 0) {
    const reduce = chained(links.slice(reducerAt));
    return (scope) => {
      const results = valuesIn(scope).map((value) => each(value, scope));
      return reduce(
        results.map((it) => (it instanceof Instant ? it.toValue() : it)),
        scope,
      );
    };
  }
  if (!links.at(-1)?.definition.isTest) {
    cursor.fail(`${first.definition.name}() gives many values. End with a test, join() or count()`, first.at);
  }
  const quantifier = first.definition.spreads === 'any' ? 'some' : 'every';
  return (scope) => valuesIn(scope)[quantifier]((value) => isTrue(each(value, scope)));
}

/** From after `${` to after its `}`. */
function embedded(cursor: Cursor): Embedded {
  return cursor.nested(() => {
    const first = cursor.sees(FUNCTION) ? link(cursor) : undefined;
    if (first && !first.definition.startsExpression && first.definition.name !== 'math') {
      cursor.fail(`${first.definition.name}() needs a subject, as in \${name:${first.definition.name}(...)}`, first.at);
    }
    const subject: Evaluate = first ? (scope) => first.call(null, scope) : nameSubject(cursor);
    const links: Link[] = [];
    while (cursor.take(':')) {
      const next = link(cursor);
      if (next.definition.startsExpression) cursor.fail(`${next.definition.name}() can only come first`, next.at);
      links.push(next);
    }
    cursor.expect('}', first || links.length > 0 ? '":" or "}"' : `":" or "}" (quote a name with spaces or signs)`);
    const lastFunction = (links.at(-1) ?? first)?.definition.name;
    if (first?.definition.spreads) return { evaluate: spread(cursor, first, links), lastFunction };
    const rest = chained(links);
    return { evaluate: links.length === 0 ? subject : (scope) => rest(subject(scope), scope), lastFunction };
  });
}

function template(cursor: Cursor): Part[] {
  const parts: Part[] = [];
  const lastBrace = cursor.text.lastIndexOf('}');
  let text = '';
  while (cursor.at < cursor.text.length) {
    const piece = cursor.adjacent(/\$+\{?|[^$]+/y) ?? '';
    // A price such as ${5 that no brace closes is text, as in NiFi. An unclosed name is more likely a slip.
    const isPrice = /\d/.test(cursor.text[cursor.at] ?? '') && cursor.at > lastBrace;
    const dollars = /^\$+\{$/.test(piece) && !isPrice ? piece.length - 1 : 0;
    // Before a brace, each pair of dollar signs stands for one.
    text += dollars ? '$'.repeat(dollars >> 1) + (dollars % 2 ? '' : '{') : piece;
    if (dollars % 2 === 0) continue;
    if (text) parts.push(text);
    parts.push(embedded(cursor));
    text = '';
  }
  return text ? [...parts, text] : parts;
}

export function parseTemplate(text: string): Mentions & { parts: Part[] } {
  const cursor = new Cursor(text, SPACE);
  const parts = template(cursor);
  return { parts, reads: cursor.mentions.reads, usesCurrent: /field\.|evaluateELString/.test(text) };
}
