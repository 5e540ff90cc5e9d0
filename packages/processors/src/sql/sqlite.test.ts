import { expect, test } from 'vitest';
import { sqlDatabaseContract } from '../../../../test-support/sql-database-contract.ts';
import { sqlProcessorContract } from '../../../../test-support/sql-processor-contract.ts';
import { connectTo, newSqliteUri } from '../../../../test-support/sql-rig.ts';
import { runProcessor } from '../testing/index.ts';
import { openDatabase } from './database.ts';
import { sqlQuery } from './sql-query.ts';

sqlDatabaseContract('sqlite', newSqliteUri);
sqlProcessorContract('sqlite', newSqliteUri);

test('a file that is missing, or has text that is not UTF-8, is named', async () => {
  const uri = await newSqliteUri();
  const read = () => runProcessor(sqlQuery, { config: { uri, table: 'a' } });
  await expect(read()).rejects.toMatchObject({ code: 'sql_no_database' });
  await (await connectTo(uri)).run("create table a as select cast(x'ff' as text) as b");
  await expect(read()).rejects.toMatchObject({ message: expect.stringContaining('not valid UTF-8'), passing: false });
});

test('opens no file that the flow may not touch', async () => {
  const resolvePath = () => {
    throw new Error('outside');
  };
  const opening = openDatabase({ uri: 'sqlite:a.db' }, { resolvePath, signal: new AbortController().signal });
  await expect(opening).rejects.toThrow('outside');
});
