import type { Completion, CompletionContext, CompletionSource } from '@codemirror/autocomplete';
import {
  keywordCompletionSource,
  PostgreSQL,
  SQLDialect,
  type SQLNamespace,
  schemaCompletionSource,
} from '@codemirror/lang-sql';
import { isObject, plainText, typeOf, type Value } from '@millrace/records';
import type { SampleFields } from './sample-fields.ts';

/** Only those of a SELECT: a whole dialect's keywords would bury the fields, and colour such names as `name` and `day`. */
const KEYWORDS =
  'select distinct from where group by having qualify order asc desc limit offset as on using join left right full inner ' +
  'outer cross union all except intersect with and or not in is like ilike between exists case when then else end over ' +
  'partition window filter cast exclude null true false';

export const DIALECT = SQLDialect.define({ ...PostgreSQL.spec, keywords: KEYWORDS, types: '', builtin: '' });

export const completeKeywords = keywordCompletionSource(DIALECT, true, (label) => ({ label, boost: -1 }));

function named(label: string, detail: string): Completion {
  const isPlain = /^[a-z_]\w*$/i.test(label) && !KEYWORDS.split(' ').includes(label.toLowerCase());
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

/** Tables, the fields after a table's name or alias, and every table's fields where none is named. */
export function completeNames(
  context: CompletionContext,
  tables: Map<string, SampleFields>,
): ReturnType<CompletionSource> {
  const wantsTable = context.matchBefore(/\b(from|join)\s+[\w"]*/i) !== null;
  const all = Array.from(tables, ([name, { records }]) => [
    asKey(name),
    { self: named(name, 'table'), children: columnsOf(records) },
  ]);
  const fields = wantsTable ? {} : columnsOf([...tables.values()].flatMap(({ records }) => records));
  return schemaCompletionSource({ dialect: DIALECT, schema: { ...fields, ...Object.fromEntries(all) } })(context);
}
