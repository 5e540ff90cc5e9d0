import {
  changesContract,
  incrementalContract,
  lookupContract,
  storeContract,
} from '../../../../test-support/kit-contracts.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';

const mongo = useTestDatabase('replicaSet');
const teas = () => mongo.db.collection('teas');

const table = {
  config: () => ({ uri: mongo.uri, collection: 'teas' }),
  put: (rows) =>
    rows.length > 0 &&
    teas().bulkWrite(rows.map((row) => ({ replaceOne: { filter: { _id: row.id }, replacement: row, upsert: true } }))),
  remove: (_id) => teas().deleteOne({ _id }),
  rows: () =>
    teas()
      .find({}, { projection: { _id: 0 }, sort: 'id' })
      .toArray(),
  refused: () => mongo.db.command({ collMod: 'teas', validator: { qty: { $type: 'number' } } }),
};

storeContract('MongoStore', table);
lookupContract('MongoDBLookupService', table);
incrementalContract('MongoQuery', table);
changesContract('MongoWatch', { ...table, config: () => ({ ...table.config(), snapshot: true }) });
