import type { Completion, CompletionContext, CompletionResult, CompletionSource } from '@codemirror/autocomplete';
import {
  keywordCompletionSource,
  PostgreSQL,
  SQLDialect,
  type SQLNamespace,
  schemaCompletionSource,
} from '@codemirror/lang-sql';
import type { TableListing } from '@millrace/flow/api';
import { isObject, plainText, typeOf, type Value } from '@millrace/records';
import type { SampleFields } from './sample-fields.ts';

/** Only the usual ones: a whole dialect's keywords would bury the fields, and colour such names as `name` and `day`. */
const KEYWORDS =
  'select distinct from where group by having qualify order asc desc limit offset as on using join left right full inner ' +
  'outer cross union all except intersect with and or not in is like ilike between exists case when then else end over ' +
  'partition window filter cast exclude null true false insert into values update set delete returning';

/** Usual names of tables and columns that some database reserves. */
const RESERVED = new Set(
  `${KEYWORDS} user table column key index check default rank range to for references`.split(' '),
);

const MOST_TABLES = 100;

export const DIALECT = SQLDialect.define({
  ...PostgreSQL.spec,
  keywords: KEYWORDS,
  types: '',
  builtin: '',
  identifierQuotes: '"`',
});

export const completeKeywords = keywordCompletionSource(DIALECT, true, (label) => ({ label, boost: -1 }));

function named(label: string, detail: string): Completion {
  const isPlain = /^[a-z_]\w*$/i.test(label) && !RESERVED.has(label.toLowerCase());
  return { label, detail, ...(!isPlain && { apply: `"${label.replaceAll('"', '""')}"` }) };
}

/** The fields of these objects, with theirs in turn. */
function columnsOf(records: Value[]): Record<string, { self: Completion; children: SQLNamespace }> {
  const objects = records.filter(isObject);
  const names = new Set(objects.flatMap((object) => [...object.keys()]));
  return Object.fromEntries(
    Array.from(names, (name) => {
      const values = objects.map((object) => object.get(name) ?? null);
      const example = values.find((value) => value !== null) ?? null;
      const self = named(name, `${typeOf(example)} · ${plainText(example).slice(0, 30)}`);
      return [asKey(name), { self, children: columnsOf(values) }];
    }),
  );
}

/** The library splits a name at each dot that is not escaped. */
const asKey = (name: string): string => name.replaceAll('.', '\\.');

const wantsTable = (context: CompletionContext): boolean =>
  context.matchBefore(/\b(from|join|into|update)\s+[\w"`]*/i) !== null;

/** Tables, the fields after a table's name or alias, and every table's fields where none is named. */
export function completeNames(
  context: CompletionContext,
  tables: Map<string, SampleFields>,
): ReturnType<CompletionSource> {
  const all = Array.from(tables, ([name, { records }]) => [
    asKey(name),
    { self: named(name, 'table'), children: columnsOf(records) },
  ]);
  const fields = wantsTable(context) ? {} : columnsOf([...tables.values()].flatMap(({ records }) => records));
  return schemaCompletionSource({ dialect: DIALECT, schema: { ...fields, ...Object.fromEntries(all) } })(context);
}

/** A database may fold a name that is not quoted to lower case, and has its own way to quote. */
function stored({ name, quoted }: Pick<TableListing, 'name' | 'quoted'>, detail: string): Completion {
  const isPlain = name.split('.').every((part) => /^[a-z_][a-z\d_]*$/.test(part) && !RESERVED.has(part));
  return { label: name, detail, ...(!isPlain && { apply: quoted }) };
}

/** A database's tables, and the columns of those that the text names. */
export async function completeStored(
  context: CompletionContext,
  fetchTables: (columnsOf: string[]) => Promise<TableListing[]>,
): Promise<CompletionResult | null> {
  const text = context.state.doc.toString().toLowerCase().replace(/["`]/g, '');
  const words = new Set(text.split(/[^\p{L}\d_.]+/u));
  const names = (await fetchTables([])).map(({ name }) => name);
  const used = names.filter(
    (name) => words.has(name.toLowerCase()) || (name.includes(' ') && text.includes(name.toLowerCase())),
  );
  const tables = await fetchTables(used.slice(0, MOST_TABLES));
  // The field may have been left while the server was asked.
  if (context.view?.hasFocus === false) return null;
  const columns = ({ columns = [] }: TableListing): Completion[] =>
    columns.map((it) => stored(it, it.type.toLowerCase()));
  const schema = Object.fromEntries(
    tables.map((table) => [
      table.name,
      table.name.includes('.') ? columns(table) : { self: stored(table, 'table'), children: columns(table) },
    ]),
  );
  const found = await schemaCompletionSource({ dialect: DIALECT, schema })(context);
  if (!found || wantsTable(context) || context.matchBefore(/\.[\w"`]*/)) return found;
  return { ...found, options: [...tables.flatMap(columns), ...found.options] };
}
