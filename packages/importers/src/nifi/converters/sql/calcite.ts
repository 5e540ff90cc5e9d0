// NiFi queries records in Calcite's SQL, and Millrace in DuckDB's.
import { Unconvertible } from '../../conversion.ts';
import { neverEnds } from '../../grain.ts';
import type { Part } from '../../part.ts';

const TOKEN = /'(?:[^']|'')*'?|"[^"]*"?|--.*|#\{[^{}]*\}|\w+(?:\s*\()?|\S/g;
/** The functions that mean the same in both, and the words that may stand before a bracket. */
const CALLABLE = new Set(
  `count sum avg min max upper lower trim substring char_length character_length replace position coalesce nullif cast
  abs round floor ceil ceiling mod power sqrt ln exp log10 extract row_number rank dense_rank lag lead over filter
  select distinct from join on using where by having union all except intersect in exists as and or not between like
  case when then else varchar char decimal numeric`.split(/\s+/),
);
const OF_ALL_RECORDS =
  /^(count|sum|avg|min|max|distinct|group|order|limit|fetch|offset|over|join|union|except|intersect)$/;
const RPATH = /\bRPATH_(STRING|INT|LONG|DOUBLE|FLOAT)\s*\(\s*(\w+|"[^"]+")\s*,\s*'((?:\/\w+)+)'\s*\)/gi;
const RPATH_TYPES: Record<string, string> = { STRING: 'VARCHAR', INT: 'INTEGER', LONG: 'BIGINT' };

/** Throws Unconvertible for SQL that may mean something else there. */
export function duckSqlOf(part: Part, calcite: string): string {
  if (calcite.includes('${')) throw new Unconvertible('Its SQL is computed for each FlowFile.');
  const words: string[] = [];
  const sql = calcite
    .trim()
    .replace(RPATH, (_all, type: string, column: string, path: string) => {
      return `CAST(${column}${path.replace(/\/(\w+)/g, "['$1']")} AS ${RPATH_TYPES[type.toUpperCase()] ?? 'DOUBLE'})`;
    })
    .replace(TOKEN, (token) => {
      const word = token.toLowerCase().replace(/(?<=\w)\s*\($/, '');
      if (word.length < token.length && !CALLABLE.has(word))
        throw new Unconvertible(`Its SQL calls ${word}, which QueryRecord's DuckDB lacks or has in another sense.`);
      words.push(word);
      return /^"?flowfile"?$/.test(word) ? 'records' : token;
    });
  const isOfAll = words.some((word) => OF_ALL_RECORDS.test(word)) || words.lastIndexOf('select') > 0;
  if (isOfAll && neverEnds(part))
    throw new Unconvertible('Its SQL needs all records of a FlowFile, and this flow never ends. Use Collect.');
  if (isOfAll) part.differs('It queries all records of a run together, and not those of each FlowFile.');
  if (words.includes('/') || words.includes('avg'))
    part.differs('Whole numbers divide and average with a fraction. Write // to drop it.');
  if (/\bas\s+(int|integer|bigint|smallint)\s*\)/i.test(sql))
    part.differs('A cast to a whole number rounds, and does not cut off.');
  part.differs(
    'Its SQL is run by DuckDB, which has its own names for columns that the query leaves unnamed or repeats.',
  );
  return sql;
}
