// NiFi writes attributes into the text of a statement. Here each becomes a parameter, so that no value is ever SQL.
import { Unconvertible } from '../../conversion.ts';
import { isSoleExpression, MASK, maskExpressions, piecesOf } from '../../expressions.ts';
import type { Dialect } from './jdbc.ts';

const lexer = (text: string): RegExp =>
  new RegExp(
    String.raw`#\{[^{}]*\}|\s+|--.*|/\*[^]*?(?:\*/|$)|${text}|\`[^\`]*\`?|\$(\w*)\$[^]*?(?:\$\1\$|$)|[\w.\ue000\ue001]+|[<>!]?=|<>|[^]`,
    'g',
  );
const STANDARD = lexer(`'(?:[^']|'')*'?|"[^"]*"?`);
const MYSQL = lexer(String.raw`'(?:[^'\\]|\\.|'')*'?|"(?:[^"\\]|\\.|"")*"?`);
const IS_BLANK = /^(\s|--|\/\*)/;
const BEFORE_A_VALUE = /^([<>!]?=|<>|[<>]|between|limit|offset)$/;
/** With one of these before it, a quoted text is part of the syntax. */
const BEFORE_A_CONSTANT = /^(date|time|timestamp|interval|as|from|to|into|[bnex])$/;
/** A flow doubles a value's quotes to get it into SQL, which a parameter needs no more. */
const DOUBLES_QUOTES = /:\s*replace(All)?\(\s*("'"|'\\'')\s*,\s*("''"|'\\'\\'')\s*\)/g;
const SPELLS_SQL = /"[^"]*'[^"]*"|\\'|["']null["']/i;

function refuse(expression: string): never {
  const advice = 'Use SqlQuery or SqlExecute, and give each value as a parameter.';
  throw new Unconvertible(`Its SQL has ${expression} where no plain value stands. ${advice}`);
}

export interface BoundSql {
  sql: string;
  /** Undefined if there are none. */
  parameters: Record<string, string> | undefined;
  /** Whether it is one statement that gives rows. */
  isQuery: boolean;
}

export function bindSql(text: string, dialect: Dialect | undefined): BoundSql {
  const { masked, unmask } = maskExpressions(text.trim());
  const parameters = new Map<string, string>();
  const bind = (value: string): string => {
    const stem = /\$\{\W*([a-z][\w.]*)/i.exec(value)?.[1]?.replaceAll('.', '_') ?? 'value';
    // A name for each use, since a server gives each name one type.
    const name = parameters.has(stem) ? `${stem}_${parameters.size + 1}` : stem;
    parameters.set(name, value);
    return `:${name}`;
  };
  const words: string[] = [];
  /** For each open bracket, whether it is in a row of VALUES. */
  const brackets: boolean[] = [];
  let [places, closedRow] = [0, false];

  const converted = (token: string, before: string): string => {
    if (token === '?') return bind(`\${sql.args.${++places}.value}`);
    if (!token.includes('\ue000')) return token;
    const value = unmask(token).replace(DOUBLES_QUOTES, '');
    const [quote = ''] = token;
    if (piecesOf(value).some((piece, index) => index % 2 && SPELLS_SQL.test(piece))) refuse(value);
    if (quote === "'" || (quote === '"' && dialect === 'mysql')) {
      if (BEFORE_A_CONSTANT.test(before) || !token.endsWith(quote) || token.includes('\\')) refuse(value);
      const inner = unmask(token.slice(1, -1).replaceAll(quote + quote, quote)).replace(DOUBLES_QUOTES, '');
      // Quotes ask for text, also where the attribute is absent.
      return bind(isSoleExpression(inner) && inner === inner.trim() ? `${inner.slice(0, -1)}:append('')}` : inner);
    }
    const isInRow = brackets.at(-1) && /^[(,+*/-]$/.test(before);
    if (!isSoleExpression(value) || !(isInRow || BEFORE_A_VALUE.test(before))) refuse(value);
    return bind(/^(limit|offset)$/.test(before) ? `${value.slice(0, -1)}:toNumber()}` : value);
  };

  const sql = masked.replace(dialect === 'mysql' ? MYSQL : STANDARD, (token) => {
    if (IS_BLANK.test(token)) return token.replace(MASK, '');
    const before = words.at(-1) ?? '';
    const result = converted(token, before);
    if (token === '(') brackets.push(before === 'values' || (before !== 'in' && (brackets.at(-1) ?? closedRow)));
    closedRow = token === ')' ? (brackets.pop() ?? false) : token === ',' && closedRow;
    words.push(token.toLowerCase());
    return result;
  });
  const isQuery =
    /^(select|with|values|table)$/.test(words.find((word) => word !== '(') ?? '') && !words.slice(0, -1).includes(';');
  return { sql, parameters: parameters.size > 0 ? Object.fromEntries(parameters) : undefined, isQuery };
}
