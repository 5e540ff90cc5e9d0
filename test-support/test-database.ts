import { type Db, MongoClient } from 'mongodb';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { TestMongod } from './mongod.ts';

export interface TestDatabase {
  server: TestMongod;
  db: Db;
  /** It names the database. */
  uri: string;
}

/** Gives a test file one mongod, and each of its tests an empty database. The fields are set before each test. */
export function useTestDatabase(options: string[] | 'replicaSet' = []): TestDatabase {
  const current = {} as TestDatabase;
  let client: MongoClient | undefined;
  let tests = 0;
  beforeAll(async () => {
    current.server = await (options === 'replicaSet' ? TestMongod.startReplicaSet() : TestMongod.start(options));
    client = new MongoClient(current.server.uri);
  });
  beforeEach(() => {
    const name = `test${++tests}`;
    Object.assign(current, { db: client?.db(name), uri: `${current.server.uri}/${name}` });
  });
  afterAll(async () => {
    await client?.close();
    await current.server?.stop();
  });
  return current;
}
