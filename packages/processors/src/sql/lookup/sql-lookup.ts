import { getIn, numberText, RecordError, typeOf, type Value, type ValueObject } from '@millrace/records';
import type { Context } from '@millrace/sdk';
import type { Key } from '@millrace/sdk/kit/keys/keys';
import type { FoundRow, LookupTable } from '@millrace/sdk/kit/lookup/cached-lookup';
import { inHalves } from '@millrace/sdk/kit/store/keyed-store';
import { openDatabase } from '../database.ts';
import type { Dialect, Table, TableColumn } from '../dialect.ts';
import { findRows } from '../keys/by-keys.ts';
import { blameRecord, idIn, neededColumn } from '../keys/columns.ts';
import { place } from '../place.ts';
import type { LookupConfig } from '../sql-lookup-service.ts';

const DESCRIPTION_LASTS_MS = 2000;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** A key comes in each of its spellings, and only those of the column's own type count: a server would take "07" for 7. */
function suits(column: TableColumn, value: Value, dialect: Dialect): boolean {
  const { kind } = column;
  const isNumber = numberText(value) !== undefined;
  if (kind === 'integer' || kind === 'decimal' || kind === 'float') {
    if (!isNumber && typeof value !== 'boolean') return false;
  } else if (isNumber && kind !== 'any' && kind !== 'boolean') return false;
  if (kind === 'uuid' && typeOf(value) !== 'uuid' && !UUID.test(String(value))) return false;
  try {
    idIn(column, value, dialect);
    return true;
  } catch (error) {
    if (error instanceof RecordError) return false;
    throw error;
  }
}

export async function lookupTable(config: LookupConfig, context: Context): Promise<LookupTable> {
  const database = await openDatabase(config, context, { readOnly: true });
  const path = config.lookupValueField;
  let known: { table: Table; at: number } | undefined;

  async function find(fields: readonly string[], given: Key[]): Promise<FoundRow[]> {
    if (!known || performance.now() - known.at > DESCRIPTION_LASTS_MS)
      known = { table: await database.table(config.table), at: performance.now() };
    const { table } = known;
    const key = fields.map((field) => neededColumn(table, field));
    const wanted = path && neededColumn(table, path[0]);
    const listed = config.columns?.map((name) => neededColumn(table, name));
    const resultOf = (row: ValueObject): Value | undefined =>
      path && wanted
        ? getIn(row.get(wanted.name), path, 1)
        : listed
          ? new Map(listed.map(({ name }) => [name, row.get(name) ?? null]))
          : row;
    const keys = given.filter((it) => key.every((column, at) => suits(column, it[at] as Value, database.dialect)));
    // A key that the server cannot read as its column's type matches nothing.
    const found = await inHalves(keys, (some) =>
      findRows(database, { table, key }, some, wanted ? [wanted] : (listed ?? table.columns)).catch(blameRecord),
    );
    return found.flatMap((rows, at) => {
      const [first, another] = rows instanceof RecordError ? [] : rows;
      return first ? { key: keys[at] as Key, result: resultOf(first), several: another !== undefined } : [];
    });
  }

  return {
    resource: place(config, context),
    by: (fields) => (keys) => find(fields, keys),
    close: () => database.close(),
  };
}
