import { type AddedStep, type Conversion, ITS_INPUT, type Outlet } from '../../conversion.ts';
import { fieldStep, quoted } from '../../expressions.ts';
import type { Part } from '../../part.ts';
import { duckSqlOf } from './calcite.ts';

const TOKEN = /'(?:[^']|'')*'?|"[^"]*"?|-?\d+(?:\.\d+)?|\w+|<>|[<>!]=|\S/g;
const ORDERINGS = new Map(Object.entries({ '>': 'gt', '>=': 'ge', '<': 'lt', '<=': 'le' }));
const MAX_TOKENS = 500;
const ALWAYS = '${literal(true)}';

class NotSimple extends Error {}

/** Reads `SELECT columns FROM FLOWFILE WHERE condition`, where a condition compares columns with constants. */
class Query {
  private readonly tokens: string[];

  constructor(sql: string) {
    this.tokens = (sql.match(TOKEN) ?? []).reverse();
    if (this.tokens.length > MAX_TOKENS || sql.includes('${')) this.refuse();
  }

  private refuse(): never {
    throw new NotSimple();
  }

  private takes(word: string): boolean {
    return this.tokens.at(-1)?.toUpperCase() === word && Boolean(this.tokens.pop());
  }

  private demand(word: string): void {
    if (!this.takes(word)) this.refuse();
  }

  private column(): string {
    const token = this.tokens.pop() ?? '';
    return /^([a-z_]\w*|"[^".]+")$/i.test(token) ? token.replaceAll('"', '') : this.refuse();
  }

  private comparison(): string {
    if (this.takes('(')) {
      const inner = this.disjunction();
      this.demand(')');
      return inner;
    }
    const subject = quoted(this.column());
    if (this.takes('IS')) {
      const test = this.takes('NOT') ? 'notNull' : 'isNull';
      this.demand('NULL');
      return `\${${subject}:${test}()}`;
    }
    const [operator = '', token = ''] = [this.tokens.pop(), this.tokens.pop()];
    const isNumber = /^-?\d/.test(token);
    const isText = /^'.*'$/s.test(token);
    if (!isNumber && !isText && !/^(true|false)$/i.test(token)) this.refuse();
    const value = isText ? quoted(token.slice(1, -1).replaceAll("''", "'")) : token.toLowerCase();
    if (operator === '=') return `\${${subject}:equals(${value})}`;
    // In SQL, null is not unequal to anything.
    if (operator === '<>' || operator === '!=')
      return `\${${subject}:equals(${value}):not():and(\${${subject}:notNull()})}`;
    return isNumber && ORDERINGS.has(operator) ? `\${${subject}:${ORDERINGS.get(operator)}(${value})}` : this.refuse();
  }

  private joined(word: string, operand: () => string): string {
    let expression = operand();
    while (this.takes(word)) expression = `${expression.slice(0, -1)}:${word.toLowerCase()}(${operand()})}`;
    return expression;
  }

  private disjunction(): string {
    return this.joined('OR', () => this.joined('AND', () => this.comparison()));
  }

  /** No columns means all. */
  read(): { columns: string[]; condition: string } {
    this.demand('SELECT');
    const columns: string[] = [];
    if (!this.takes('*')) {
      do columns.push(this.column());
      while (this.takes(','));
    }
    this.demand('FROM');
    this.demand('FLOWFILE');
    const condition = this.takes('WHERE') ? this.disjunction() : ALWAYS;
    this.takes(';');
    return this.tokens.length === 0 ? { columns, condition } : this.refuse();
  }
}

/** A simple query is a Route and a Pick, which take each record as it comes. Any other is a QueryRecord. */
function queryOf(part: Part, name: string, sql: string): { condition: string; through: AddedStep[] } {
  try {
    const { columns, condition } = new Query(sql).read();
    if (columns.length > 0 || condition !== ALWAYS) part.differs('The letter case of a column matters.');
    const pick = { name: `Columns of ${name}`, type: 'Pick', config: { fields: columns.map(fieldStep) } };
    return { condition, through: columns.length > 0 ? [pick] : [] };
  } catch (error) {
    if (!(error instanceof NotSimple)) throw error;
    return { condition: ALWAYS, through: [{ name, type: 'QueryRecord', config: { sql: duckSqlOf(part, sql) } }] };
  }
}

export function queryRecord(part: Part): Conversion {
  part.skip('Cache Schema', 'Default Decimal Precision', 'Default Decimal Scale');
  const queries = part.dynamic().map(([name, sql]) => ({ name, ...queryOf(part, name, part.settled(sql) ?? sql) }));
  const [first, another] = queries;
  const [step] = first?.through ?? [];
  if (first && !another && step?.type === 'QueryRecord')
    return { type: step.type, config: step.config, outlets: { [first.name]: 'success', original: ITS_INPUT } };
  const outlets = queries.map(({ name, through }): [string, Outlet] => [name, { from: name, through }]);
  return {
    type: 'Route',
    config: { routes: Object.fromEntries(queries.map(({ name, condition }) => [name, condition])) },
    outlets: { ...Object.fromEntries(outlets), original: ITS_INPUT },
    discard: ['unmatched'],
  };
}
