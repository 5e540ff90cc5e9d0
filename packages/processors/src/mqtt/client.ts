import { randomBytes } from 'node:crypto';
import { connect, isIP } from 'node:net';
import { unescape as decoded } from 'node:querystring';
import { connect as connectTls } from 'node:tls';
import { type CheckStages, type Context, Fault } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import { checkRegistry } from '@millrace/sdk/kit/messages/check-registry';
import { isTlsError, readTlsFiles } from '@millrace/sdk/kit/tls/tls-files';
import { type IClientOptions, type IConnackPacket, MqttClient } from 'mqtt';
import type { ConnectionSettings } from './settings.ts';

const CONNECT_MS = 10_000;
const CLOSE_MS = 500;
/** The reason codes of both versions for a bad user or password, and for no permission. */
const NOT_LET_IN = new Set([4, 5, 134, 135]);
const WRONG_VERSION = new Set([1, 132]);

function faultOf(error: Error & { code?: unknown }, host: string): Fault {
  const [broker, said] = [`The MQTT broker at ${host}`, `${error.message || error.code}`.trim().replace(/\.$/, '')];
  if (NOT_LET_IN.has(error.code as number))
    return new Fault('mqtt_sign_in_failed', `${broker} says: ${said}. Check username and password.`);
  if (WRONG_VERSION.has(error.code as number))
    return new Fault('mqtt_version', `${broker} says: ${said}. Choose the other version.`);
  if (isTlsError(error)) return new Fault('mqtt_tls_failed', `TLS with ${host} failed: ${said}. Check the TLS files.`);
  return new Fault('mqtt_unavailable', `${broker} is not available: ${said}.`, { passing: true });
}

/** One connection. It is not made again when it breaks: the engine starts the processor again from its last commit. */
export class Connection {
  readonly client: MqttClient;
  /** Fires, with a Fault as its reason, when it breaks. */
  readonly lost: AbortSignal;
  readonly opened: Promise<IConnackPacket>;

  /** With no `clientId` among the options, it has a session that ends with it. */
  constructor(settings: ConnectionSettings, context: Pick<Context, 'resolvePath'>, options: IClientOptions = {}) {
    const url = new URL(settings.url);
    const files = readTlsFiles(settings.tls, context, 'mqtt_tls_file') ?? (url.protocol === 'mqtts:' ? {} : undefined);
    const place = { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || (files ? 8883 : 1883)) };
    const named = isIP(place.host) ? {} : { servername: place.host };
    const dial = () => (files ? connectTls({ ...place, ...named, ...files }) : connect(place)).setNoDelay(true);
    const username = settings.username ?? (decoded(url.username) || undefined);
    const password = settings.password ?? (decoded(url.password) || undefined);
    const losing = new AbortController();
    const lose = (error: Error): void => losing.abort(faultOf(error, url.host));
    this.lost = losing.signal;
    this.client = new MqttClient(() => dial().on('error', lose), {
      clientId: `millrace${randomBytes(7).toString('hex')}`,
      protocolVersion: settings.version === '5' ? 5 : 4,
      reconnectPeriod: 0,
      connectTimeout: CONNECT_MS,
      ...(username && { username, password }),
      ...options,
    });
    this.client.on('error', lose);
    this.client.on('disconnect', ({ reasonCode }) =>
      lose(new Error(`it ended the connection with code ${reasonCode}`)),
    );
    this.client.on('close', () => lose(new Error('it closed the connection')));
    this.opened = this.unlessLost(new Promise((resolve) => this.client.once('connect', resolve)));
  }

  unlessLost<Result>(work: Promise<Result>): Promise<Result> {
    return abortable(work, this.lost);
  }

  async close(): Promise<void> {
    const { client } = this;
    const timer = setTimeout(() => client.stream.destroy(), CLOSE_MS);
    await this.unlessLost(client.endAsync(!client.connected)).catch(() => {});
    clearTimeout(timer);
    client.stream.destroy();
  }
}

export async function check(settings: ConnectionSettings, context: Context): Promise<CheckStages> {
  const connection = new Connection(settings, context);
  try {
    await abortable(connection.opened, context.signal);
  } finally {
    await connection.close();
  }
  const message = `The broker takes the connection, in MQTT ${settings.version}.`;
  return [{ name: 'Connect', ok: true, message }, ...(await checkRegistry(settings.registry, context))];
}
