import { type Step, Unconvertible } from '../../conversion.ts';
import { OUTSIDE_SERVICE } from '../../model.ts';
import type { Part } from '../../part.ts';

export type Dialect = 'postgres' | 'mysql' | 'sqlite';

export interface Database {
  /** Undefined if the export does not tell. */
  dialect: Dialect | undefined;
  /** The settings that all SQL processors have. */
  config: Step['config'];
}

const DIALECTS: [names: RegExp, dialect: Dialect][] = [
  [/postgres/i, 'postgres'],
  [/mysql|mariadb/i, 'mysql'],
  [/sqlite/i, 'sqlite'],
];
const JDBC_URL = /^jdbc:(\w+):([^?]*)(?:\?(.*))?$/s;
const POOLING = [
  ...['Database Driver Locations', 'Max Wait Time', 'Max Total Connections', 'Validation Query'],
  ...['Minimum Idle Connections', 'Maximum Idle Connections', 'Max Connection Lifetime', 'Time Between Eviction Runs'],
  ...['Minimum Evictable Idle Time', 'Soft Minimum Evictable Idle Time'],
];
const TLS_ON = /^(true|required?|verify.+)$/i;

function dialectNamed(name: string): Dialect {
  const [, dialect] = DIALECTS.find(([names]) => names.test(name)) ?? [];
  if (!dialect) throw new Unconvertible(`Its database is ${name}. Millrace has PostgreSQL, MySQL, MariaDB and SQLite.`);
  return dialect;
}

/** The options of a JDBC URL that have an equivalent. The others are reported. */
function withOptions(pool: Part, address: string, query: string): Step['config'] {
  const config: Step['config'] = {};
  const [kept, left]: [string[], string[]] = [[], []];
  for (const [, name = '', value = ''] of query.matchAll(/([^&=]+)=?([^&]*)/g)) {
    if (/^(ssl|sslmode|useSSL|requireSSL)$/i.test(name)) {
      if (TLS_ON.test(value || 'true')) kept.push('sslmode=require');
    } else if (name === 'user') config.user = value;
    else if (name === 'password') config.password = value.startsWith('#{') ? value : pool.secret('Password');
    else if (name === 'currentSchema') kept.push(`options=-c%20search_path%3D${value}`);
    else left.push(name);
  }
  if (kept.includes('sslmode=require')) pool.differs("With TLS it always verifies the server's certificate.");
  if (left.length > 0) pool.differs(`These options of its JDBC URL are not carried over: ${left.join(', ')}.`);
  return { ...config, uri: kept.length > 0 ? `${address}?${[...new Set(kept)].join('&')}` : address };
}

/** The database behind a processor's or a service's connection pool. */
export function databaseOf(part: Part): Database {
  const pool = part.service('Database Connection Pooling Service', 'JDBC Connection Pool');
  if (!pool) throw new Unconvertible('It has no connection pool.');
  if (pool.type !== OUTSIDE_SERVICE && !/^(DBCP|HikariCP)ConnectionPool$/.test(pool.type))
    throw new Unconvertible(`Its connections come from a ${pool.type}, which Millrace lacks.`);
  pool.skip(...POOLING);
  const given = pool.fixed('Database Connection URL')?.trim() ?? '';
  const url = given.startsWith('jdbc:') ? given : part.around.references.filled(given);
  const [, product, place = '', query = ''] = JDBC_URL.exec(url) ?? [];
  const driver = pool.choice('Database Driver Class Name');
  const name = product ?? (driver && !/[$#]\{/.test(driver) ? driver : undefined);
  const dialect = name === undefined ? undefined : dialectNamed(name);
  const user = dialect === 'sqlite' ? undefined : pool.fixed('Database User');
  const account = user ? { user, password: pool.secret('Password') } : {};
  if (!product) {
    if (url && !url.includes('#{')) throw new Unconvertible('Its Database Connection URL is no JDBC URL.');
    pool.differs('The address of its database is not in the export. Give it as postgres://, mysql:// or sqlite:.');
    return { dialect, config: { uri: pool.secret('uri'), ...account } };
  }
  if (dialect !== 'sqlite' && !/^\/\/[^,]*$/.test(place))
    throw new Unconvertible('Its JDBC URL does not name one server.');
  if (url !== given) pool.differs('The address of its database is in its URI, and no longer a parameter.');
  return { dialect, config: { ...withOptions(pool, `${dialect}:${place}`, query), ...account } };
}
