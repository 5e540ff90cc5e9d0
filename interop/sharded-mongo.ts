import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { MongoClient, type MongoClientOptions } from 'mongodb';
import { freePort, isListening, LOOPBACK } from '../apps/engine/src/local-mongo/ports.ts';
import { findMongod } from '../apps/engine/src/local-mongo/program.ts';
import { makeCertificates } from '../test-support/certificates.ts';
import { eventually } from '../test-support/eventually.ts';
import { TestMongod } from '../test-support/mongod.ts';

export const SHARDS = ['east', 'west'] as const;

/** Two shards behind two mongos, with sign-in, and TLS that demands a client certificate. */
export class ShardedMongo {
  /** Has the files of `makeCertificates`. */
  readonly folder = mkdtempSync(path.join(tmpdir(), 'millrace-shards-'));
  readonly password = randomBytes(12).toString('hex');
  /** It names both mongos. */
  uri = '';
  /** Signed in as `root`. The user `clerk` may only read and write. */
  client!: MongoClient;
  private readonly servers: TestMongod[] = [];
  private readonly routers: ChildProcess[] = [];

  async start(): Promise<void> {
    makeCertificates(this.folder);
    writeFileSync(this.file('members.key'), randomBytes(30).toString('base64'), { mode: 0o600 });
    const [config = '', ...shards] = await Promise.all([
      this.startSet('config', '--configsvr'),
      ...SHARDS.map((name) => this.startSet(name, '--shardsvr')),
    ]);
    const hosts = await Promise.all([this.startRouter(config), this.startRouter(config)]);
    this.uri = `mongodb://${hosts.join()}`;
    const { password: pwd } = this;
    await this.anonymously(hosts[0], { createUser: 'root', pwd, roles: ['root'] });
    this.client = new MongoClient(this.uri, { ...this.tls, auth: { username: 'root', password: pwd } });
    const admin = this.client.db('admin');
    for (const addShard of shards) await admin.command({ addShard });
    await admin.command({ balancerStop: 1 });
    await admin.command({ createUser: 'clerk', pwd, roles: ['readWriteAnyDatabase'] });
  }

  async stop(): Promise<void> {
    await this.client?.close();
    const running = this.routers.filter(({ exitCode }) => exitCode === null);
    await Promise.all(running.map((router) => router.kill('SIGKILL') && once(router, 'exit')));
    await Promise.all(this.servers.map((server) => server.stop()));
    rmSync(this.folder, { recursive: true });
  }

  file(name: string): string {
    return path.join(this.folder, name);
  }

  private get tls(): MongoClientOptions {
    return { tls: true, tlsCAFile: this.file('ca.crt'), tlsCertificateKeyFile: this.file('client.pem') };
  }

  private get security(): string[] {
    const tls = ['--tlsCAFile', this.file('ca.crt'), '--tlsCertificateKeyFile', this.file('server.pem')];
    return ['--keyFile', this.file('members.key'), '--tlsMode', 'requireTLS', ...tls];
  }

  /** A server with no user yet lets anyone on loopback set it up. */
  private async anonymously(host: string, command: object): Promise<void> {
    const client = new MongoClient(`mongodb://${host}`, { ...this.tls, directConnection: true });
    await client
      .db('admin')
      .command(command)
      .finally(() => client.close());
  }

  private async startSet(name: string, role: string): Promise<string> {
    // A change stream waits to hear from every shard, and an idle one speaks only this often.
    const idle = ['--setParameter', 'periodicNoopIntervalSecs=1'];
    const server = await TestMongod.start([role, '--replSet', name, '--oplogSize', '100', ...idle, ...this.security]);
    this.servers.push(server);
    const host = `${LOOPBACK}:${server.port}`;
    const replSetInitiate = { _id: name, configsvr: role === '--configsvr', members: [{ _id: 0, host }] };
    await this.anonymously(host, { replSetInitiate });
    return `${name}/${host}`;
  }

  private async startRouter(config: string): Promise<string> {
    const mongos = (await findMongod(console.error)).file.replace(/mongod$/, 'mongos');
    const port = await freePort();
    const place = ['--configdb', config, '--bind_ip', LOOPBACK, '--port', `${port}`, '--nounixsocket'];
    this.routers.push(spawn(mongos, [...place, ...this.security], { stdio: 'ignore' }));
    await eventually(() => isListening(port));
    return `${LOOPBACK}:${port}`;
  }
}
