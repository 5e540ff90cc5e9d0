import type { DialectName } from './address.ts';

export interface Statement {
  /** Its first word in lower case, such as `select`. */
  verb: string;
  /** Its text, and between that the names of its parameters. */
  parts: (string | { name: string })[];
}

const TEXT = `'[^']*'`;
const NAME = '"[^"]*"';
const BACKTICKS = '`[^`]*`';
const BLOCK = String.raw`/\*.*?\*/`;
const escaping = (mark: string): string => String.raw`${mark}[^${mark}\\]*(?:\\.[^${mark}\\]*)*${mark}`;

/** A colon after a word is a slice of an array or a label. */
function lexer(comments: string[], quoted: string[]): RegExp {
  const rest = String.raw`(?<![\w:]):(?<name>[\p{L}_][\p{L}\d_]*)|(?<word>[\p{L}_][\p{L}\d_$]*)|\$\d+|.`;
  return new RegExp(String.raw`(?<blank>\s+|${comments.join('|')})|${quoted.join('|')}|${rest}`, 'gsu');
}

const LEXERS: Record<DialectName, RegExp> = {
  postgres: lexer(
    ['--[^\\n]*', BLOCK],
    [`[eE]${escaping("'")}`, TEXT, NAME, String.raw`\$(?<tag>[\p{L}_]\w*|)\$.*?\$\k<tag>\$`],
  ),
  mysql: lexer(['(?:--(?=\\s)|#)[^\\n]*', BLOCK], [escaping("'"), escaping('"'), BACKTICKS]),
  sqlite: lexer(['--[^\\n]*', BLOCK], [TEXT, NAME, BACKTICKS, String.raw`\[[^\]]*\]`]),
};

/** The body of a trigger or a procedure has semicolons of its own. */
const isInBody = (tokens: string[]): boolean =>
  tokens[0] === 'create' &&
  tokens.slice(1, 10).some((word) => /^(trigger|procedure|function|event)$/.test(word)) &&
  tokens.includes('begin') &&
  tokens.slice(-2).join('') !== ';end';

/** Splits SQL at its semicolons, and finds each `:name` outside quotes and comments. */
export function parseStatements(sql: string, dialect: DialectName): Statement[] {
  const statements: Statement[] = [];
  let [parts, tokens]: [Statement['parts'], string[]] = [[], []];
  const finish = (): void => {
    if (tokens.length > 0) statements.push({ verb: tokens.find((token) => token !== '(') ?? '', parts });
    [parts, tokens] = [[], []];
  };
  for (const { 0: token, groups: { blank, name } = {} } of sql.matchAll(LEXERS[dialect])) {
    if (token === ';' && !isInBody(tokens)) finish();
    else if (blank === undefined || tokens.length > 0) {
      parts.push(name === undefined ? token : { name });
      if (blank === undefined) tokens.push(token.toLowerCase());
    }
  }
  finish();
  return statements;
}

export const namesIn = (statements: Statement[]): string[] => [
  ...new Set(statements.flatMap(({ parts }) => parts.flatMap((part) => (typeof part === 'string' ? [] : part.name)))),
];

const READING = /^(select|with|values|table)$/;
const TRANSACTION = /^(begin|start|commit|end|rollback|abort|savepoint|release)$/;
const SQLITE_VERBS = /^(select|with|values|insert|replace|update|delete|create|drop|alter|analyze|reindex)$/;
/** What our SQLite has for reaching files, or for running text as SQL. No quoting can spell a name another way. */
const SQLITE_OUTSIDE = /\b(readfile|writefile|fsdir|load_extension|sha3_query|fts3_tokenizer|sqlite_dbpage)\b/i;

function sqliteProblem({ verb, parts }: Statement): string | undefined {
  const text = parts.filter((part) => typeof part === 'string').join('');
  const refused = SQLITE_VERBS.test(verb) || /^vacuum\s*$/i.test(text) ? SQLITE_OUTSIDE.exec(text)?.[0] : verb;
  return refused && `"${refused}" cannot be used here: SQL reaches only the tables of the file that the URI names.`;
}

/** What is wrong with a user's SQL, going by its text alone. */
export function sqlProblem(sql: string, dialect: DialectName, given: string[], isQuery: boolean): string | undefined {
  const [expression, inner = ''] = /\$\{([^}]*)\}?/.exec(sql) ?? [];
  if (expression) {
    const name = /\w+/.exec(inner)?.[0] ?? 'name';
    const example = JSON.stringify({ [name]: expression });
    return `A value is never written into SQL. Write :${name} here, with no quotes, and set parameters to ${example}.`;
  }
  const statements = parseStatements(sql, dialect);
  const [first] = statements;
  if (!first) return 'Give a statement.';
  if (isQuery && (statements.length > 1 || !READING.test(first.verb))) {
    return 'Give one query, which begins with SELECT or WITH. SqlExecute runs other statements.';
  }
  if (statements.some(({ verb }) => TRANSACTION.test(verb))) {
    return 'The statements already run in one transaction. Remove BEGIN, COMMIT and the like.';
  }
  const isNumbered = (part: unknown): boolean => (dialect === 'postgres' ? /^\$\d/.test(String(part)) : part === '?');
  if (statements.some(({ parts }) => parts.some(isNumbered))) return 'Write each parameter as :name.';
  const missing = namesIn(statements).find((name) => !given.includes(name));
  if (missing) return `:${missing} has no value. Add it to parameters, such as {"${missing}": "/${missing}"}.`;
  return dialect === 'sqlite' ? statements.map(sqliteProblem).find(Boolean) : undefined;
}
