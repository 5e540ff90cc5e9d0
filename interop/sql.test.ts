import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { sqlDatabaseContract } from '../test-support/sql-database-contract.ts';
import { sqlProcessorContract } from '../test-support/sql-processor-contract.ts';
import { connectTo } from '../test-support/sql-rig.ts';
import { type SqlServer, startMariaDb, startMySql, startPostgres } from '../test-support/sql-servers.ts';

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
  const reach = async (uri) => (await connectTo(uri)).query('select 1');

  sqlDatabaseContract(product, () => server.newDatabase());
  sqlProcessorContract(product, () => server.newDatabase());

  test('verifies the server whenever TLS is asked for', async () => {
    const trusting = (name) => `${server.uri}?sslmode=require&sslrootcert=${server.folder}/${name}.crt`;
    await reach(trusting('ca'));
    const otherName = trusting('ca').replace('127.0.0.1', 'localhost');
    for (const uri of [trusting('stranger'), `${server.uri}?sslmode=require`, otherName]) {
      await expect(reach(uri)).rejects.toMatchObject({ code: 'sql_tls_failed', passing: false });
    }
  });

  test('does not retry a wrong password or database', async () => {
    const wrong = server.uri.replace('test-secret', 'other');
    await expect(reach(wrong)).rejects.toMatchObject({ code: 'sql_sign_in_refused', passing: false });
    await expect(reach(`${server.uri}x`)).rejects.toMatchObject({ code: 'sql_no_database', passing: false });
  });

  test('reports an outage as temporary, also in a stream, and connects again after it', async () => {
    const [db, reader] = [await connectTo(await server.newDatabase()), await connectTo(server.uri)];
    await db.run('select 1');
    const digits = `(${Array.from({ length: 200 }, (_, n) => `select ${n} as n`).join(' union all ')})`;
    const reading = async () => {
      for await (const _ of reader.stream(`select a.n from ${digits} a, ${digits} b, ${digits} c`)) await server.kill();
    };
    const outage = { code: 'sql_unreachable', passing: true };
    await expect(reading()).rejects.toMatchObject(outage);
    await expect(db.query('select 1')).rejects.toMatchObject(outage);
    await expect(db.query('select 1')).rejects.toMatchObject(outage);
    await server.start();
    await db.run('select 1');
  });
});
