// What can be told of a query from its words alone, before DuckDB is loaded.

const TOKEN = /--[^\n]*|\/\*[\s\S]*?\*\/|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$\$[\s\S]*?\$\$|[\p{L}_][\p{L}\p{N}_$]*|\S/gu;
const wordsOf = (text: string): Set<string> => new Set(text.split(' '));
const ACROSS_RECORDS = wordsOf(
  'group having order limit offset fetch distinct join over qualify sample tablesample union except intersect pivot unpivot with summarize describe',
);
const AGGREGATES = wordsOf(
  'count sum avg mean min max median list array_agg string_agg first last any_value stddev variance bool_and bool_or',
);
const MERGING = wordsOf('distinct union except intersect pivot unpivot');
const AFTER_TABLE = wordsOf(
  'where group having order limit offset fetch qualify window on using join left right full inner outer cross natural semi anti asof positional union except intersect tablesample',
);

interface Token {
  /** In lower case, and without the quotes of a name. */
  text: string;
  isWord: boolean;
  isQuoted: boolean;
  at: number;
  depth: number;
}

export class SqlShape {
  private readonly tokens: Token[] = [];

  constructor(readonly sql: string) {
    let depth = 0;
    for (const { 0: found, index: at } of sql.matchAll(TOKEN)) {
      if (/^(--|\/\*)/.test(found)) continue;
      const isQuoted = found[0] === '"';
      const text = (isQuoted ? found.slice(1, -1).replaceAll('""', '"') : found).toLowerCase();
      if (found === ')') depth--;
      this.tokens.push({ text, isQuoted, isWord: /^[\p{L}_]/u.test(found), at, depth });
      if (found === '(') depth++;
    }
  }

  /** The names of the functions that it calls. */
  private get calls(): string[] {
    return this.tokens.filter(({ isWord }, at) => isWord && this.tokens[at + 1]?.text === '(').map(({ text }) => text);
  }

  /** Whether it only filters and computes, so that each record's result depends on that record alone. */
  get isPerRecord(): boolean {
    const isAcross = this.tokens.some(
      ({ text, isWord }, at) => isWord && ACROSS_RECORDS.has(text) && !this.isComparison(at),
    );
    const selects = this.tokens.filter(({ text, isWord }) => isWord && text === 'select');
    return (
      !isAcross && selects.length === 1 && this.tables.length === 1 && !this.calls.some((name) => AGGREGATES.has(name))
    );
  }

  /** The tables of the outermost FROM, each with the name that it goes by. */
  get tables(): { name: string; alias: string }[] {
    const top = this.tokens.slice(this.fromIndex).filter(({ depth }) => depth === 0);
    const end = top.findIndex(
      ({ text, isWord }) => isWord && ['where', 'group', 'order', 'qualify', 'window'].includes(text),
    );
    const isName = (token: Token | undefined): token is Token =>
      !!token && (token.isQuoted || (token.isWord && !AFTER_TABLE.has(token.text)));
    return top.slice(0, end < 0 ? undefined : end).flatMap((token, at, all) => {
      if (token.isQuoted || !['from', 'join', ','].includes(token.text)) return [];
      const [name, next, last] = all.slice(at + 1, at + 4);
      if (!isName(name) || next?.text === '(') return [];
      const alias = next?.text === 'as' ? last : next;
      return { name: name.text, alias: isName(alias) ? alias.text : name.text };
    });
  }

  get isGrouped(): boolean {
    return this.tokens.some(({ text, isWord, depth }) => isWord && depth === 0 && text === 'group');
  }

  mentions(name: string): boolean {
    return this.tokens.some(({ text }) => text === name.toLowerCase());
  }

  /** Whether it may read a column, going by its name. */
  mayRead(column: string, table: string): boolean {
    return this.tokens.some(({ text, isQuoted }, at) => {
      const [before, after] = [this.tokens[at - 1]?.text, this.tokens[at + 1]?.text];
      const isStar = text === '*' && !isQuoted && ['select', 'distinct', 'all', ',', '.', ')'].includes(before ?? '');
      const isRow =
        after !== '.' &&
        !['from', 'join', 'as', table].includes(before ?? '') &&
        this.tables.some(({ alias }) => alias === text);
      return (
        text === column.toLowerCase() ||
        isStar ||
        isRow ||
        text === 'natural' ||
        text === 'columns' ||
        (at === 0 && text !== 'select' && text !== 'with')
      );
    });
  }

  /** Whether a result column of this name can only be the input's own, since nothing is given that name. */
  passesOn(column: string): boolean {
    return this.tokens.every(({ text }, at) => {
      const [before, after] = [this.tokens[at - 1], this.tokens[at + 1]];
      const endsItem = after === undefined || [',', 'from', ')'].includes(after.text);
      const followsValue =
        before !== undefined && at < this.fromIndex && !/^(select|distinct|all|[-+*/%|=<>,.(])$/.test(before.text);
      return (
        text !== column.toLowerCase() ||
        !(
          before?.text === 'as' ||
          (after?.text === ':' && this.tokens[at + 2]?.text !== ':') ||
          (endsItem && followsValue)
        )
      );
    });
  }

  /** The query with further result columns, unless they would change which rows it gives. */
  withColumns(columns: string): string | undefined {
    const from = this.tokens[this.fromIndex];
    const isMerging = this.tokens.some(
      ({ text, isWord, depth }, at) => isWord && depth === 0 && MERGING.has(text) && !this.isComparison(at),
    );
    if (!from || isMerging || this.tokens[0]?.text !== 'select') return undefined;
    const comma = this.tokens[this.fromIndex - 1]?.text === ',' ? '' : ',';
    return `${this.sql.slice(0, from.at)}\n${comma} ${columns} ${this.sql.slice(from.at)}`;
  }

  private get fromIndex(): number {
    const index = this.tokens.findIndex(
      ({ text, isWord, depth }, at) => isWord && depth === 0 && text === 'from' && !this.isComparison(at - 1),
    );
    return index < 0 ? this.tokens.length : index;
  }

  /** Whether this is the DISTINCT of IS DISTINCT FROM. */
  private isComparison(at: number): boolean {
    return this.tokens[at]?.text === 'distinct' && this.tokens[at + 1]?.text === 'from';
  }
}
