import { type Document, MongoClient } from 'mongodb';
import { LOOPBACK } from './ports.ts';

const NAME = 'millrace';
const ALREADY_INITIALIZED = 23;

/** Only a replica set has change streams. With one member, nobody needs to be waited for at shutdown. */
export const replicaSetOptions = [
  ...['--replSet', NAME, '--oplogSize', '1024'],
  ...['--setParameter', 'shutdownTimeoutMillisForSignaledShutdown=0'],
];

export function anonymousUri(port: number): string {
  return `mongodb://${LOOPBACK}:${port}/?directConnection=true`;
}

async function command(uri: string, body: Document): Promise<Document> {
  const client = new MongoClient(uri, { serverSelectionTimeoutMS: 2000 });
  try {
    return await client.db('admin').command(body);
  } finally {
    await client.close();
  }
}

/** Runs one command on a connection of its own, and returns the error if there is one. */
export function attempt(uri: string, body: Document): Promise<{ code?: unknown } | undefined> {
  return command(uri, body).then(
    () => undefined,
    (error) => error,
  );
}

/** Takes one step towards making a server the only member of its set, and says whether it takes writes. */
export async function joinOwnSet(port: number, signedInUri?: string): Promise<boolean> {
  const anonymous = anonymousUri(port);
  const hello = await command(anonymous, { hello: 1 }).catch(() => undefined);
  if (!hello || hello.isWritablePrimary || hello.setName) return hello?.isWritablePrimary === true;
  const config = { _id: NAME, members: [{ _id: 0, host: `${LOOPBACK}:${port}` }] };
  // Only a server with no user yet lets a stranger on loopback do this.
  for (const uri of [anonymous, ...(signedInUri ? [signedInUri] : [])]) {
    let refusal = await attempt(uri, { replSetInitiate: config });
    // It does not find itself in its set, which names the port that it had before.
    if (refusal?.code === ALREADY_INITIALIZED)
      refusal = await attempt(uri, { replSetReconfig: { ...config, version: 1 }, force: true });
    if (!refusal) break;
  }
  return false;
}
