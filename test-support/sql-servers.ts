// Throwaway real database servers on loopback, for tests, the soak and benchmarks.

import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { machine, tmpdir, userInfo } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, LOOPBACK } from '../apps/engine/src/local-mongo/ports.ts';
import { openDatabase } from '../packages/processors/src/sql/database.ts';
import { condaPrefix, debianFiles } from '../scripts/outside-programs.ts';
import { makeCertificates } from './certificates.ts';

const NOBODY = 65_534;
const PASSWORD = 'test-secret';
/** Far from UTC, so that a value which depends on the server's zone shows. */
const OFFSET = '+05:45';

export class SqlServer {
  private child: ChildProcess | undefined;
  private databases = 0;
  private readonly killOnExit = (): void => void this.child?.kill(this.abruptly);

  constructor(
    /** An administrator's. */
    readonly uri: string,
    /** It has the certificates of `makeCertificates`. The server offers TLS with them. */
    readonly folder: string,
    private readonly command: [program: string, args: string[], options: SpawnOptions],
    private readonly abruptly: NodeJS.Signals,
  ) {
    process.once('exit', this.killOnExit);
  }

  async start(): Promise<this> {
    const [program, args, options] = this.command;
    const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    this.child = child;
    let output = '';
    child.stderr.on('data', (data) => {
      output = (output + data).slice(-4000);
    });
    for (const deadline = Date.now() + 60_000; ; await sleep(100)) {
      const error = await this.run('select 1').catch((it) => it);
      if (!error) return this;
      if (child.exitCode !== null || !error.passing || Date.now() > deadline)
        throw new Error(`${error.message}\n${output}`);
    }
  }

  /** The URI of a new, empty database. */
  async newDatabase(): Promise<string> {
    const name = `test${++this.databases}`;
    await this.run(`create database ${name}`);
    return new URL(name, this.uri).href;
  }

  /** Ends it as a crash would: nothing is written first. `start` then recovers. */
  async kill(): Promise<void> {
    const { child } = this;
    if (child?.exitCode !== null || child.signalCode) return;
    child.kill(this.abruptly);
    await once(child, 'close');
  }

  async stop(): Promise<void> {
    await this.kill();
    process.off('exit', this.killOnExit);
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async run(sql: string): Promise<void> {
    const context = { resolvePath: path.resolve, signal: new AbortController().signal };
    const database = await openDatabase({ uri: this.uri }, context);
    await database.query(sql).finally(() => database.close());
  }
}

function newFolder(): string {
  const folder = mkdtempSync(path.join(tmpdir(), 'millrace-sql-'));
  makeCertificates(folder);
  return folder;
}

export async function startPostgres(settings: Record<string, string> = {}): Promise<SqlServer> {
  const [folder, port] = [newFolder(), await freePort()];
  writeFileSync(path.join(folder, 'password'), PASSWORD);
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  // It refuses to run as root, whose cache no other user can read, and it cannot be moved once it is installed.
  const prefix = condaPrefix('postgresql', ['postgresql'], user && '/var/cache/millrace');
  if (user) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, folder]);
  const options = { cwd: folder, env: { PATH: process.env.PATH }, ...user };
  const setUp = ['-D', 'data', '-U', 'postgres', '--pwfile=password', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-sync'];
  execFileSync(path.join(prefix, 'bin/initdb'), setUp, { ...options, stdio: 'pipe' });
  const flags = Object.entries({
    port,
    listen_addresses: LOOPBACK,
    unix_socket_directories: '',
    wal_level: 'logical',
    max_replication_slots: 50,
    timezone: `<${OFFSET.replace(':', '')}>${OFFSET.replace('+', '-')}`,
    datestyle: 'SQL, DMY',
    ssl: 'on',
    ssl_cert_file: '../server.crt',
    ssl_key_file: '../server.key',
    ...settings,
  }).map(([name, value]) => `--${name}=${value}`);
  const uri = `postgres://postgres:${PASSWORD}@${LOOPBACK}:${port}/postgres`;
  // On SIGQUIT it ends its other processes too, with no checkpoint.
  return new SqlServer(
    uri,
    folder,
    [path.join(prefix, 'bin/postgres'), ['-D', 'data', ...flags], options],
    'SIGQUIT',
  ).start();
}

async function startMySqlLike(
  program: string,
  own: string[],
  setUp: (flags: string[], folder: string) => void,
  env = process.env,
): Promise<SqlServer> {
  const [folder, port] = [newFolder(), await freePort()];
  const common = ['--no-defaults', `--datadir=${folder}/data`, `--user=${userInfo().username}`, ...own];
  setUp(common, folder);
  const account = `create user if not exists tester identified by '${PASSWORD}';\ngrant all on *.* to tester with grant option;\n`;
  writeFileSync(path.join(folder, 'start.sql'), `create database if not exists test;\n${account}`);
  const flags = Object.entries({
    port,
    'bind-address': LOOPBACK,
    socket: `${folder}/socket`,
    'init-file': `${folder}/start.sql`,
    'default-time-zone': OFFSET,
    'character-set-server': 'utf8mb4',
    'ssl-cert': `${folder}/server.crt`,
    'ssl-key': `${folder}/server.key`,
    'performance-schema': 'off',
  }).map(([name, value]) => `--${name}=${value}`);
  const uri = `mysql://tester:${PASSWORD}@${LOOPBACK}:${port}/test`;
  return new SqlServer(uri, folder, [program, [...common, ...flags], { env }], 'SIGKILL').start();
}

export function startMySql(): Promise<SqlServer> {
  const program = path.join(condaPrefix('mysql', ['mysql-server']), 'bin/mysqld');
  return startMySqlLike(program, ['--loose-mysqlx=off', '--skip-log-bin'], (flags) =>
    execFileSync(program, [...flags, '--initialize-insecure'], { stdio: 'pipe' }),
  );
}

export function startMariaDb(): Promise<SqlServer> {
  const root = debianFiles('mariadb', ['mariadb-server-core', 'libaio1', 'liburing2', 'libnuma1']);
  const [program, share] = [path.join(root, 'usr/sbin/mariadbd'), path.join(root, 'usr/share/mysql')];
  const env = { ...process.env, LD_LIBRARY_PATH: path.join(root, `usr/lib/${machine()}-linux-gnu`) };
  const own = [`--basedir=${root}/usr`, `--lc-messages-dir=${share}`, '--innodb-use-native-aio=0'];
  // Its installing script needs programs of further packages, and does no more than this.
  const setUp = (flags: string[], folder: string): void => {
    mkdirSync(`${folder}/data`);
    const tables = readFileSync(path.join(share, 'mysql_system_tables.sql'), 'utf8');
    const input = `create database mysql;\nuse mysql;\n${tables}`;
    execFileSync(program, [...flags, '--bootstrap'], { input, env, stdio: 'pipe' });
  };
  return startMySqlLike(program, own, setUp, env);
}
