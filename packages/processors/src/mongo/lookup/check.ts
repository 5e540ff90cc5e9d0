import type { ServiceCheck } from '@millrace/flow/api';
import { type Context, Fault } from '@millrace/sdk';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { LookupConfig } from '../mongo-lookup-service.ts';

const NEEDS_SIGN_IN = /requires authentication/;

async function read(connection: Connection, { lookupValueField, projection }: LookupConfig): Promise<string> {
  const first = await connection.use((collection) => collection.findOne({}, { projection: { _id: 1 } }));
  const { namespace } = connection;
  if (!first && !(await connection.facts()).exists) {
    throw new Fault('collection_missing', `The collection ${namespace} does not exist. Check its name and database.`);
  }
  if (!first) return `${namespace} is empty.`;
  if (lookupValueField && !projection) {
    const field = lookupValueField.join('.');
    const holder = await connection.use((collection) => collection.findOne({ [field]: { $exists: true } }));
    if (!holder) throw new Fault('value_field_missing', `No document in ${namespace} has the field ${field}.`);
  }
  return `Documents in ${namespace}: ${await connection.use((collection) => collection.estimatedDocumentCount())}.`;
}

export async function checkLookup(config: LookupConfig, context: Context): Promise<ServiceCheck['stages']> {
  const connection = new Connection(config, context);
  const reach = { name: 'Reach', ok: true, message: 'The server answers.' };
  const signIn = { name: 'Sign in', ok: true, message: 'The server lets us in.' };
  let connected = false;
  try {
    await connection.use((_, db) => db.command({ ping: 1 }));
    connected = true;
    return [reach, signIn, { name: 'Read', ok: true, message: await read(connection, config) }];
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const failed = { ok: false, message: error.message };
    if (error.code === 'mongo_sign_in_refused' || NEEDS_SIGN_IN.test(error.message))
      return [reach, { ...signIn, ...failed }];
    return connected ? [reach, signIn, { name: 'Read', ...failed }] : [{ ...reach, ...failed }];
  } finally {
    await connection.close();
  }
}
