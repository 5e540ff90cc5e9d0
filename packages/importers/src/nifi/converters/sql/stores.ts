import { type Conversion, type Converter, passOn, Unconvertible } from '../../conversion.ts';
import { fieldStep } from '../../expressions.ts';
import type { Part } from '../../part.ts';
import { type Database, databaseOf } from './jdbc.ts';
import { namesIn } from './queries.ts';

/** MySQL's databases are JDBC's catalogs. In PostgreSQL the catalog can only be the database that is connected to. */
function tableOf(part: Part, { dialect }: Database): string {
  const [catalog, schema] = [part.fixed('Catalog Name'), part.fixed('Schema Name')];
  const name = [schema ?? (dialect === 'postgres' ? undefined : catalog), part.required('Table Name')]
    .filter(Boolean)
    .join('.');
  const isFolded = !part.flag(false, 'Quote Table Identifiers') && dialect === 'postgres' && !/[#"]/.test(name);
  part.skip('Quote Column Identifiers', 'Quote Table Identifiers', 'Table Schema Cache Size', 'Database Type');
  part.skip('Max Wait Time', 'Query Timeout', 'Catalog Name');
  return isFolded ? name.toLowerCase() : name;
}

function keyOf(part: Part, table: string): string[] {
  const names = namesIn(part.fixed('Update Keys'));
  if (names.length > 0) return names.map((name) => (/^(\w+|#\{.*)$/.test(name) ? name : fieldStep(name)));
  part.differs("It needs the field of the table's primary key, which NiFi asked the database for.");
  return [part.around.references.missing(`${table.replace(/\W+/g, '_')}_key`)];
}

function store(part: Part, database: Database): Conversion {
  const verb = part.choice('Statement Type');
  if (verb !== 'insert' && verb !== 'upsert' && verb !== 'update')
    throw new Unconvertible('SqlStore inserts and updates, and deletes only what its source reports as removed.');
  part.expect(undefined, 'Data Record Path');
  part.expect(undefined, 'Pre-Processing SQL');
  part.expect(undefined, 'Post-Processing SQL');
  const table = tableOf(part, database);
  if (verb === 'update') part.differs('A record that matches no row is inserted.');
  if (verb === 'insert') part.differs('It keeps a table millrace_receipts, so that a crash adds no row twice.');
  part.differs(
    'It creates the table if that is missing. A record that is refused fails alone, and the others are stored.',
  );
  // The database refuses a record that lacks a needed column, whatever NiFi's own check said.
  part.skip('Unmatched Column Behavior', 'Maximum Batch Size', 'Database Session AutoCommit');
  if (verb === 'insert') part.skip('Update Keys');
  const widens = part.around.graph
    .upstream(part.processor)
    .some((it) => it.type === 'UpdateDatabaseTable' && tableOf(part.aside(it), database) === table);
  const ignores = !part.choice('Unmatched Field Behavior')?.startsWith('fail');
  return {
    type: 'SqlStore',
    config: {
      ...database.config,
      table,
      key: verb === 'insert' ? undefined : keyOf(part, table),
      addColumns: widens || undefined,
      ignoreOtherFields: (ignores && !widens) || undefined,
      ignoreUnderscores: part.flag(true, 'Translate Field Names') || undefined,
    },
    outlets: { retry: [] },
  };
}

/** What a PutSQL becomes that runs the statements of this ConvertJSONToSQL. */
export function jsonStore(converter: Part, database: Database): Conversion {
  converter.skip('SQL Parameter Attribute Prefix');
  return store(converter, database);
}

function updateTable(part: Part): Conversion {
  const database = databaseOf(part);
  const table = tableOf(part, database);
  const isStored = part.around.graph
    .downstream(part.processor)
    .some((it) => it.type === 'PutDatabaseRecord' && tableOf(part.aside(it), database) === table);
  if (!isStored)
    throw new Unconvertible('No PutDatabaseRecord behind it writes its table. SqlStore adds columns itself.');
  part.differs('The SqlStore behind it creates the table and adds the columns, with types of its own choice.');
  part.skip('Create Table Strategy');
  return passOn();
}

export const storeConverters: Record<string, Converter> = {
  PutDatabaseRecord: (part) => store(part, databaseOf(part)),
  UpdateDatabaseTable: updateTable,
};
