import { afterAll, beforeAll, describe } from 'vitest';
import { type SqlServer, startMariaDb, startMySql, startPostgres } from '../test-support/sql-servers.ts';
import { sqlStoreContract } from '../test-support/sql-store-contract.ts';

describe.each([
  ['postgres', startPostgres],
  ['mariadb', startMariaDb],
  ['mysql', startMySql],
] as const)('%s', (product, start) => {
  let server: SqlServer;
  beforeAll(async () => {
    server = await start();
  });
  afterAll(() => server?.stop());

  sqlStoreContract(product, () => server.newDatabase());
});
