import { setTimeout as sleep } from 'node:timers/promises';
import { MongoClient, type MongoClientOptions } from 'mongodb';
import { type Context, Fault } from '../../index.ts';
import { isHangUp, type Peer, redact, toFault } from './faults.ts';
import type { ConnectionConfig } from './settings.ts';
import { tlsOptions, tlsRefusal } from './tls.ts';

/** The driver's own would take 30 s to notice a server that is down. The URI may say otherwise. */
const TIMEOUTS = { serverSelectionTimeoutMS: 2500, connectTimeoutMS: 5000, heartbeatFrequencyMS: 2000 };
const PARTING_MS = 750;
const URI_PARTS = /^mongodb(?:\+srv)?:\/\/(?:[^:@/]*(?::([^@/]*))?@)?[^@/?]+(?:\/([^@?]*))?(?:\?(.*))?$/;

const clients = new Map<string, SharedClient>();
/** The settings that have worked. They outlast their client, since a retry starts with a new one. */
const proven = new Set<string>();

function invalidUri(reason: string): Fault {
  return new Fault('mongo_uri_invalid', `The MongoDB connection settings are not valid: ${reason}`);
}

/** The server may be down, and a stop must not wait for it. */
async function briefly(work: Promise<unknown>): Promise<void> {
  await Promise.race([work.catch(() => {}), sleep(PARTING_MS, undefined, { ref: false })]);
}

/** A driver client, with its pool of sockets, that all users of the same settings in this thread share. */
export class SharedClient implements Peer {
  readonly client: MongoClient;
  readonly hosts: string;
  readonly secrets: string[];
  /** The one that the URI names. */
  readonly database: string | undefined;
  private connected = false;
  private users = 0;
  private readonly requests = new Set<Promise<unknown>>();
  private connecting: Promise<unknown> | undefined;

  private constructor(
    private readonly identity: string,
    uri: string,
    options: MongoClientOptions,
  ) {
    // The driver would take part of a password with a stray @ or / for the host, and name it in its errors.
    const [isWellFormed, password, database, query] = URI_PARTS.exec(uri) ?? [];
    if (!isWellFormed) {
      throw invalidUri(
        'write the URI as mongodb://user:password@host/database, with any @ : / ? % in a password percent-encoded.',
      );
    }
    const secrets = [password, options.auth?.password, options.passphrase];
    this.secrets = secrets.filter((secret): secret is string => secret !== undefined && secret.length > 3);
    const given = new Set([...new URLSearchParams(query).keys()].map((name) => name.toLowerCase()));
    const timeouts = Object.entries(TIMEOUTS).filter(([name]) => !given.has(name.toLowerCase()));
    try {
      this.client = new MongoClient(uri, { ...Object.fromEntries(timeouts), ...options });
    } catch (error) {
      throw invalidUri(redact((error as Error).message.replace(uri, 'the URI'), this.secrets));
    }
    this.hosts = this.client.options.srvHost ?? this.client.options.hosts.join(', ');
    this.database = database ? this.client.options.dbName : undefined;
  }

  static acquire(
    uri: string,
    config: Pick<ConnectionConfig, 'user' | 'password' | 'tls'>,
    context: Pick<Context, 'resolvePath'>,
  ): SharedClient {
    const { password } = config;
    const username = config.user ?? (password && decodeURIComponent(/\/\/([^:@/]+)[^@/]*@/.exec(uri)?.[1] ?? ''));
    if (password && !username) throw invalidUri('there is a password, but no user.');
    const options = { ...tlsOptions(config, context), ...(username && { auth: { username, password } }) };
    const identity = JSON.stringify([uri, options]);
    const shared = clients.get(identity) ?? new SharedClient(identity, uri, options);
    clients.set(identity, shared);
    shared.users++;
    return shared;
  }

  get reached(): boolean {
    return proven.has(this.identity);
  }

  async use<Result>(work: (client: MongoClient) => Promise<Result>): Promise<Result> {
    let request: Promise<Result> | undefined;
    try {
      if (!this.connected) await this.connect();
      request = work(this.client);
      this.requests.add(request);
      return await request;
    } catch (error) {
      throw toFault(error, this);
    } finally {
      if (request) this.requests.delete(request);
    }
  }

  async release(): Promise<void> {
    // A write that a stop has left behind could otherwise land after those of the next start.
    await briefly(Promise.allSettled(this.requests));
    if (--this.users > 0) return;
    clients.delete(this.identity);
    await briefly(Promise.allSettled([this.connecting]).then(() => this.client.close()));
  }

  private async connect(): Promise<void> {
    this.connecting ??= this.client.connect().finally(() => {
      this.connecting = undefined;
    });
    try {
      await this.connecting;
    } catch (error) {
      throw (!this.reached && isHangUp(error) && (await tlsRefusal(this.client.options, this.hosts))) || error;
    }
    this.connected = true;
    proven.add(this.identity);
  }
}
