import { readFileSync } from 'node:fs';
import { type Context, Fault } from '@millrace/sdk';

export type DialectName = 'postgres' | 'mysql' | 'sqlite';

export interface ConnectionConfig {
  uri: string;
  user?: string | undefined;
  password?: string | undefined;
  tls?: Partial<Record<'ca' | 'certificate' | 'key' | 'passphrase', string | undefined>> | undefined;
}

/** All that a driver is told. No driver sees the URI, since they would open files and relax TLS on its word. */
export interface Address {
  dialect: DialectName;
  /** What a message may say of it, such as `PostgreSQL at db:5432`. */
  label: string;
  /** For SQLite, the file. */
  database: string;
  host: string;
  port: number;
  /** The path of a local socket, or for PostgreSQL its folder. */
  socket?: string | undefined;
  user: string;
  password: string;
  tls?: Partial<Record<'ca' | 'cert' | 'key' | 'passphrase', string | undefined>> | undefined;
  /** PostgreSQL's `options`, such as `-c search_path=sales`. */
  options?: string | undefined;
  connectMs: number;
}

const SERVERS = {
  postgres: { name: 'PostgreSQL', port: 5432 },
  mysql: { name: 'MySQL', port: 3306 },
};

/** By their names without `-` and `_`, since each client library spells them its own way. */
const OPTIONS = new Map(
  Object.entries({
    sslmode: 'tls',
    ssl: 'tls',
    tls: 'tls',
    sslrootcert: 'ca',
    sslca: 'ca',
    sslcert: 'certificate',
    sslkey: 'key',
    host: 'socket',
    socket: 'socket',
    user: 'user',
    password: 'password',
    options: 'options',
    connecttimeout: 'seconds',
    applicationname: 'unused',
    channelbinding: 'unused',
    charset: 'unused',
  }),
);
const TLS_ON = /^(true|1|required?|verify[-_](ca|full|identity))$/i;
const TLS_OFF = /^(false|0|disabled?)$/i;

export function dialectOf(uri: string): DialectName | undefined {
  if (/^postgres(ql)?:\/\//i.test(uri)) return 'postgres';
  if (/^(mysql|mariadb):\/\//i.test(uri)) return 'mysql';
  return /^sqlite:./i.test(uri) ? 'sqlite' : undefined;
}

const sqliteFile = (uri: string): string => uri.replace(/^sqlite:(\/\/)?/i, '');

function optionsOf(url: URL): Record<string, string | undefined> {
  const given = [...url.searchParams].map(([name, value]) => {
    const option = OPTIONS.get(name.toLowerCase().replace(/[-_]/g, ''));
    if (!option) throw new Error(`The option "${name}" is not known. Remove it.`);
    if (option === 'tls' && !TLS_ON.test(value) && !TLS_OFF.test(value)) {
      throw new Error(`TLS is either verified or off, so write ${name}=require or ${name}=disable.`);
    }
    return [option, value];
  });
  return Object.fromEntries(given);
}

/** What is wrong with a URI. It never repeats a password. */
export function uriProblem(uri: string): string | undefined {
  const dialect = dialectOf(uri);
  if (!dialect) return 'Give a URI such as postgres://user@host/shop, mysql://user@host/shop or sqlite:shop.db.';
  if (dialect === 'sqlite') {
    return sqliteFile(uri) === ':memory:' ? 'Name a file: each processor would have a memory of its own.' : undefined;
  }
  try {
    const url = new URL(uri);
    if (url.hash) throw new URIError();
    decodeURIComponent(url.username + url.password + url.pathname);
    optionsOf(url);
    return undefined;
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof URIError)) return (error as Error).message;
    return 'This URI cannot be read. If its password has any of # / ? %, give that in the setting Password instead.';
  }
}

function readPem(file: string | undefined, context: Pick<Context, 'resolvePath'>): string | undefined {
  if (file === undefined || file === 'system') return undefined;
  const path = context.resolvePath(file);
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    const place = file.includes('-----BEGIN') ? 'given as text (give a path instead)' : file;
    throw new Fault('sql_tls_file', `The TLS file ${place} cannot be read: ${(error as NodeJS.ErrnoException).code}.`);
  }
}

export function addressOf(config: ConnectionConfig, context: Pick<Context, 'resolvePath'>): Address {
  const { uri } = config;
  const [dialect, problem] = [dialectOf(uri), uriProblem(uri)];
  if (!dialect || problem) throw new Fault('sql_bad_uri', String(problem));
  if (dialect === 'sqlite') {
    const [label, database] = [`SQLite file ${sqliteFile(uri)}`, context.resolvePath(sqliteFile(uri))];
    return { dialect, label, database, host: '', port: 0, user: '', password: '', connectMs: 0 };
  }
  const url = new URL(uri);
  const options = optionsOf(url);
  const { ca = options.ca, certificate = options.certificate, key = options.key, passphrase } = config.tls ?? {};
  const [cert, secret] = [readPem(certificate ?? key, context), readPem(key ?? certificate, context)];
  const wantsTls = Boolean(ca || cert) || TLS_ON.test(options.tls ?? '');
  const [host, port] = [url.hostname || 'localhost', Number(url.port) || SERVERS[dialect].port];
  return {
    dialect,
    label: `${SERVERS[dialect].name} at ${options.socket ?? `${host}:${port}`}`,
    database: decodeURIComponent(url.pathname.slice(1)),
    host: host.replace(/^\[|\]$/g, ''),
    port,
    socket: options.socket && context.resolvePath(options.socket),
    user: config.user ?? options.user ?? decodeURIComponent(url.username),
    password: config.password ?? options.password ?? decodeURIComponent(url.password),
    tls: wantsTls ? { ca: readPem(ca, context), cert, key: secret, passphrase } : undefined,
    options: options.options,
    connectMs: (Number(options.seconds) || 10) * 1000,
  };
}
