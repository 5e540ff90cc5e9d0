import { readFile, stat } from 'node:fs/promises';
import { parseCommented } from '@millrace/flow';
import { isObject, quote, toValue, type Value, type ValueObject } from '@millrace/records';
import { formatOfFile } from '@millrace/records/formats';
import { type Context, Fault, type Query } from '@millrace/sdk';
import { naming } from '@millrace/sdk/kit/files/file-fault';
import { readWhole, tooLargeToHold } from '@millrace/sdk/kit/files/read/read-whole';
import { queryOf, queryProblem } from '@millrace/sdk/kit/queries/query';
import { lookalike } from '@millrace/sdk/kit/values/spelling';

/** A run holds all its queries in memory. */
const MAX_BYTES = 64 * 2 ** 20;

type Row = [place: string, value: Value];

async function jsonRows(file: string): Promise<Row[]> {
  const text = await naming('read', file, async () => {
    if ((await stat(file)).size > MAX_BYTES) throw tooLargeToHold(file, MAX_BYTES);
    return readFile(file, 'utf8');
  });
  try {
    return [toValue(parseCommented(text))].flat().map((value, at) => [`Query ${at + 1}`, value]);
  } catch (error) {
    throw new Fault('bad_query_file', `${file} cannot be read. ${(error as Error).message}`);
  }
}

/** People head their columns "Type" or "TERM", leave cells empty, and leave spaces around what they paste. */
function tidied(row: ValueObject): ValueObject {
  const filled = [...row].filter(([, value]) => value !== '' && value !== null);
  return new Map(
    filled.map(([name, value]) => {
      const own = ['type', 'term'].find((wanted) => name === wanted || (!row.has(wanted) && lookalike(wanted, [name])));
      return own ? [own, typeof value === 'string' ? value.trim() : value] : [name, value];
    }),
  );
}

async function tableRows(file: string, context: Context): Promise<Row[]> {
  const rows = (await readWhole({ path: file }, context, MAX_BYTES)).flatMap((batch) =>
    batch.records().map((row, at): [string, ValueObject] => [`Line ${batch.attribute(at, 'file.line')}`, tidied(row)]),
  );
  return rows.filter(([, row]) => row.size > 0);
}

/** One bad query refuses the file, since a run over a part of it would pass for the whole. */
export async function readQueryFile(path: string, type: string | undefined, context: Context): Promise<Query[]> {
  const file = context.resolvePath(path);
  const rows = await ((formatOfFile(file) ?? 'json') === 'json' ? jsonRows(file) : tableRows(file, context));
  return rows.map(([place, value]) => {
    const refuse = (why: string): Fault => new Fault('bad_query', `${place} of ${file} is ${quote(value)}. ${why}`);
    if (!isObject(value)) throw refuse('A query is an object with a type and a term.');
    const given = value.get('type');
    if (typeof given === 'string') value.set('type', given.trim());
    const fields = type === undefined || value.has('type') ? value : new Map([['type', type], ...value]);
    const problem = queryProblem(fields);
    if (problem) throw refuse(problem);
    return { ...queryOf(fields), isFromFile: true };
  });
}
