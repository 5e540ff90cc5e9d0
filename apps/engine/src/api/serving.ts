import { existsSync, statSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { devNull, hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { type Deed, noteDeed } from '../access/audit.ts';
import { type Confinement, confineTo, refusalOf } from '../access/confinement.ts';
import { Sessions } from '../access/sessions.ts';
import { type Certificate, readCertificate, type TlsFiles } from '../access/tls.ts';
import { Tokens } from '../access/tokens.ts';
import type { Engine } from '../engine.ts';
import { privateKey } from '../flows/private-key.ts';
import { ServedFlows } from '../flows/served-flows.ts';
import { Templates } from '../flows/templates.ts';
import { streamHandlers } from '../ldes/handlers.ts';
import { publishedRouter } from '../ldes/published.ts';
import { StreamStores } from '../ldes/stream-stores.ts';
import type { Print } from '../log.ts';
import { Monitor, type MonitorSettings } from '../operations/monitor.ts';
import { millracePackage } from '../package-folder.ts';
import { SERVE_LEASE } from '../storage/keys.ts';
import { describeHolder } from '../storage/leases.ts';
import { UserError } from '../user-error.ts';
import { harmless } from '../wording.ts';
import { Access } from './access.ts';
import { compositionHandlers } from './composition-handlers.ts';
import { connectionHandlers } from './connection-handlers.ts';
import { crawlHandlers } from './crawl-handlers.ts';
import { documentHandlers } from './document-handlers.ts';
import { expressionHandlers } from './expression-handlers.ts';
import { importHandlers } from './import-handlers.ts';
import { operatingHandlers } from './operating-handlers.ts';
import { runningHandlers } from './running-handlers.ts';
import { ApiServer } from './server.ts';

const DEFAULT_PORT = 8484;
const LEASE_CHECK_MS = 2000;
const CERTIFICATE_CHECK_MS = 60_000;

export interface ServingOptions extends TlsFiles, MonitorSettings {
  folder?: string;
  port?: number;
  host?: string;
  /** Where flows may touch files, besides the served folder. */
  allowPath?: string[];
  /** The engine's own credentials for a cluster. */
  natsKey?: string;
  natsCreds?: string;
  print: Print;
}

export interface Serving {
  /** The absolute path of the flows. */
  folder: string;
  /** The address that signs a browser in. */
  link: string;
  /** Other machines can reach it. */
  isExposed: boolean;
  /** Resolves if another process has taken over, which only a cluster allows. */
  replaced: Promise<void>;
  /** Leaves the engine open. */
  close(): Promise<void>;
}

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

async function folderToServe({ folder: named, print }: ServingOptions, templates: Templates): Promise<string> {
  if (named === undefined) return templates.workingFolder(resolve(isFolder('flows') ? 'flows' : '.'), print);
  if (isFolder(named)) return resolve(named);
  throw new UserError(
    'invalid',
    'not_a_folder',
    `${named} is not a folder. Name the folder that holds the flow files.`,
  );
}

function confinementFor(folder: string, { data, registry }: Engine, options: ServingOptions): Confinement {
  const { allowPath = [], tlsKey, natsKey, natsCreds } = options;
  const absent = allowPath.find((path) => !existsSync(path));
  if (absent !== undefined)
    throw new UserError('invalid', 'not_a_folder', `--allow-path names ${absent}, which does not exist.`);
  // A flow that could write a plug-in could run anything.
  const closed = [data.path, tlsKey, natsKey, natsCreds, ...registry.plugins].flatMap((path) => path || []);
  const confinement = confineTo([folder, devNull, ...allowPath], closed);
  if (!refusalOf(folder, confinement)) return confinement;
  const message = `${folder} is inside the data folder, which flows may not touch. Keep the flows and --data apart.`;
  throw new UserError('invalid', 'flows_in_data_folder', message);
}

async function listen(server: ApiServer, port: number | undefined, host: string): Promise<number> {
  try {
    return await server.listen(port ?? DEFAULT_PORT, host);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== 'EADDRINUSE') {
      throw new UserError(
        'invalid',
        'cannot_listen',
        `Cannot listen on ${host} (${message}). Check --host and --port.`,
      );
    }
    if (port === undefined) return listen(server, 0, host);
    throw new UserError('failed', 'port_taken', `Port ${port} is in use. Choose another, or leave --port out.`);
  }
}

/** Puts the editor and the API over an engine and a folder of flows. */
export async function startServing(engine: Engine, options: ServingOptions): Promise<Serving> {
  const { print } = options;
  // To Node, an empty host means every address.
  const host = options.host || '127.0.0.1';
  const installed = millracePackage().folder;
  const templates = new Templates(join(installed, 'flows'), engine.registry);
  const folder = await folderToServe(options, templates);
  const certificate = readCertificate(options);
  engine.confinement = confinementFor(folder, engine, options);
  const flows = new ServedFlows(folder, engine, print);
  const monitor = new Monitor(flows, options, print);
  // A cluster has room for several servers, as long as their flows have different names.
  const lease = await engine.leases.take(engine.cluster ? [...SERVE_LEASE, engine.data.nameOf(folder)] : SERVE_LEASE);
  if ('holder' in lease) {
    const what = engine.cluster ? 'these flows on the cluster' : `the data folder ${engine.data.path}`;
    const message = `${describeHolder(lease.holder).replace('p', 'P')} already serves ${what}. Use that one, stop it, or choose another folder with --data.`;
    throw new UserError('conflict', 'already_serving', message);
  }

  const isExposed = !/^(localhost|127\.[\d.]+|::1)$/i.test(host);
  const listed = engine.environment.MILLRACE_ALLOWED_HOSTS?.match(/[^\s,]+/g) ?? [];
  const publicUrl = engine.environment.MILLRACE_PUBLIC_URL;
  const streams = new StreamStores(flows);
  let server: ApiServer | undefined;
  let leaseCheck: NodeJS.Timeout | undefined;
  const replaced = new Promise<void>((resolve) => {
    const check = async (): Promise<unknown> => (await lease.isHeld().catch(() => true)) || resolve();
    if (engine.cluster) leaseCheck = setInterval(check, LEASE_CHECK_MS);
  });
  const renew = (): void => {
    try {
      server?.renew(readCertificate(options) as Certificate);
    } catch (error) {
      print(`${(error as Error).message} The earlier certificate stays in use. [tls_unusable]`, { level: 'warn' });
    }
  };
  const renewal = certificate && setInterval(renew, CERTIFICATE_CHECK_MS);
  const audit = async (deed: Deed): Promise<void> => {
    const { who, via, action, flow, detail } = deed;
    const line = [`${who} (${via}): ${action}`, flow, detail && `(${detail})`].filter(Boolean).join(' ');
    print(harmless(line), { event: 'audit', ...deed });
    await noteDeed(engine.store, deed).catch(({ message }: Error) =>
      print(`That is missing from the audit list: ${message} [not_audited]`, { level: 'error' }),
    );
  };
  const close = async (): Promise<void> => {
    clearInterval(leaseCheck);
    clearInterval(renewal);
    await Promise.all([server?.close(), monitor.close(), flows.close(), streams.close()]);
    await lease.release();
  };

  try {
    const token = await privateKey(join(engine.data.path, 'token'));
    const tokens = new Tokens(engine.store);
    server = new ApiServer({
      handlers: {
        ...documentHandlers(flows, templates),
        ...runningHandlers(flows),
        ...compositionHandlers(flows),
        ...crawlHandlers(flows),
        ...connectionHandlers(flows),
        ...streamHandlers(streams),
        ...operatingHandlers(flows, tokens, monitor),
        ...importHandlers(flows),
        ...expressionHandlers(flows),
      },
      audit,
      certificate,
      published: publishedRouter(streams, publicUrl),
      access: new Access(token, tokens, new Sessions(engine.store), [
        host,
        ...listed,
        URL.parse(publicUrl ?? '')?.hostname ?? host,
        ...(isExposed ? [hostname()] : []),
      ]),
      statuses: () => flows.statuses(),
      editorFolder: join(installed, 'dist', 'web'),
      report: (error) => print(`A request failed: ${(error as Error).stack}`, { level: 'error' }),
    });
    const port = await listen(server, options.port, host);
    // Before the flows restart, while it can still be seen what they have missed.
    await monitor.recall();
    await flows.open();
    monitor.start();
    const reachedAt = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
    const link = `${certificate ? 'https' : 'http'}://${isIPv6(reachedAt) ? `[${reachedAt}]` : reachedAt}:${port}/#token=${token}`;
    return { folder, link, isExposed, replaced, close };
  } catch (error) {
    await close();
    throw error;
  }
}
