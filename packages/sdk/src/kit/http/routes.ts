import { lookup } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import type { Server } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { rootCertificates } from 'node:tls';
import { Agent, type Dispatcher, EnvHttpProxyAgent } from 'undici';
import type { Context } from '../../contract/context.ts';
import { Fault } from '../../contract/fault.ts';
import { asLookup, blocked, isPrivateAddress, NamedHosts, publicAddresses, type Resolver } from './address-guard.ts';
import { HttpError } from './http-error.ts';
import type { NetworkConfig } from './network-settings.ts';
import { SAMPLE_FOLDER, SAMPLE_ORIGIN } from './sample-origin.ts';
import { serveFolder } from './sample-site.ts';

const CONNECT_MS = 10_000;
/** As in browsers. Node's own 16 KB is too little for some sites' cookies and security policies. */
const maxHeaderSize = 256 * 1024;
const LOOPBACK_NAMES = 'localhost,127.0.0.1,[::1]';

export interface RouteOptions extends Partial<NetworkConfig> {
  /** URLs that the flow's author wrote. Their origins may be private, as may `allowHosts`. */
  namedUrls?: string[];
  /** Stand-ins for DNS and `process.env`. */
  resolver?: Resolver;
  environment?: Record<string, string | undefined>;
}

export interface Route {
  dispatcher: Dispatcher;
  origin: string;
}

function proxiesOf({ proxy, environment = process.env }: RouteOptions) {
  if (proxy === 'none') return undefined;
  if (proxy) return { httpProxy: proxy, httpsProxy: proxy, noProxy: '' };
  const variable = (name: string): string => environment[name] ?? environment[name.toUpperCase()] ?? '';
  const url = (name: string): string => variable(name).replace(/^(?!$|\w+:\/\/)/, 'http://');
  const [httpProxy, httpsProxy, noProxy] = [url('http_proxy'), url('https_proxy'), variable('no_proxy')];
  if (noProxy === '*' || !(httpProxy || httpsProxy)) return undefined;
  return { httpProxy, httpsProxy, noProxy: `${noProxy},${LOOPBACK_NAMES}` };
}

function authorities(file: string): string[] {
  try {
    return [...rootCertificates, readFileSync(file, 'utf8')];
  } catch (error) {
    throw new Fault('http_ca_file', `The CA file ${file} cannot be read: ${(error as NodeJS.ErrnoException).code}.`);
  }
}

/** Decides how a URL is reached: directly, through a proxy, or not at all. */
export class Routes {
  private readonly named: NamedHosts;
  private readonly resolve: Resolver;
  private readonly hasProxy: boolean;
  private readonly trusting: Dispatcher;
  private readonly guarded: Dispatcher;
  private readonly direct = new Agent();
  private sampleSite: Promise<Server> | undefined;

  constructor(
    options: RouteOptions,
    private readonly context: Pick<Context, 'resolvePath'>,
  ) {
    this.named = new NamedHosts([...(options.namedUrls ?? []), ...(options.allowHosts ?? [])]);
    this.resolve = options.resolver ?? ((hostname) => lookup(hostname, { all: true }));
    const proxies = proxiesOf(options);
    this.hasProxy = proxies !== undefined;
    const common = { timeout: CONNECT_MS, ...(options.ca && { ca: authorities(context.resolvePath(options.ca)) }) };
    const agent = (resolve: Resolver): Dispatcher => {
      const connect = { ...common, lookup: asLookup(resolve) };
      if (!proxies) return new Agent({ connect, maxHeaderSize });
      return new EnvHttpProxyAgent({ ...proxies, connect, proxyTls: common, maxHeaderSize, proxyTunnel: false });
    };
    this.trusting = agent(this.resolve);
    this.guarded = agent((hostname) => publicAddresses(hostname, this.resolve));
  }

  async to(url: URL): Promise<Route> {
    const { origin, protocol } = url;
    if (protocol !== 'http:' && protocol !== 'https:') throw new HttpError('invalid', 'it is not an http or https URL');
    if (origin === SAMPLE_ORIGIN && this.named.has(url)) return this.toSampleSite();
    if (this.named.has(url)) return { dispatcher: this.trusting, origin };
    const host = url.hostname.replace(/^\[|\]$/g, '');
    if (origin === SAMPLE_ORIGIN || (isIP(host) && isPrivateAddress(host))) throw blocked(url.host);
    // A proxy makes the connection itself, and may know names that this machine does not.
    if (this.hasProxy && !isIP(host)) await publicAddresses(host, (name) => this.resolve(name).catch(() => []));
    return { dispatcher: this.guarded, origin };
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.trusting, this.guarded, this.direct].map((agent) => agent.destroy()));
    (await this.sampleSite)?.close();
  }

  private async toSampleSite(): Promise<Route> {
    this.sampleSite ??= serveFolder(this.context.resolvePath(SAMPLE_FOLDER), (file) => this.context.resolvePath(file));
    const { address, port } = (await this.sampleSite).address() as AddressInfo;
    return { dispatcher: this.direct, origin: `http://${address}:${port}` };
  }
}
