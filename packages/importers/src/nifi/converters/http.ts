import { type AddedStep, type Conversion, type Converter, passOn, type Step, Unconvertible } from '../conversion.ts';
import { formatDownstream, formatUpstream, narrowed } from '../formats.ts';
import { OUTSIDE_SERVICE } from '../model.ts';
import type { Part } from '../part.ts';
import { scheduleOf } from '../schedule.ts';

const RESPONSE = 'nifi_response';
const HEADER_NAME = /^[\w-]+$/;
const MAX_RETRIES = 20;

/** What only tunes NiFi's client. */
const TUNING = [
  ...[
    'Connection Timeout',
    'Socket Write Timeout',
    'Socket Idle Timeout',
    'Socket Idle Connections',
    'HTTP/2 Disabled',
  ],
  ...['Response Cache Enabled', 'Response Cache Size', 'Request Date Header Enabled', 'Use Chunked Encoding'],
  ...['Request Multipart Form-Data Filename Enabled', 'Request Failure Penalization Enabled', 'Max Batch Size'],
];
const ATTRIBUTE_SIZE = 256;

/** NiFi keeps certificates in Java's key stores, which Millrace does not read. */
export function noteKeyStore(part: Part): boolean {
  const service = part.service('SSL Context Service');
  if (service)
    part.differs('It trusts the public authorities. Give it a private one, or a client certificate, as PEM files.');
  return service !== undefined;
}

function signIn(part: Part): Step['config'][string] {
  const user = part.fixed('Request Username', 'Username');
  const passwords = ['Password', 'Request Password', 'Basic Authentication Password'];
  const provider = part.service('Request OAuth2 Access Token Provider');
  part.expect('false', 'Request Digest Authentication Enabled');
  if (user) return { type: 'basic', user, password: part.secret(...passwords) };
  part.skip(...passwords, 'OAuth2 Access Token Refresh Strategy');
  if (!provider) return undefined;
  if (provider.type === OUTSIDE_SERVICE || provider.choice('Grant Type') !== 'client_credentials') {
    throw new Unconvertible('Of the OAuth2 grants, HttpFetch has only client credentials.');
  }
  const scope = provider.fixed('Scope');
  return {
    type: 'oauth2',
    tokenUrl: provider.required('Authorization Server URL'),
    clientId: provider.required('Client ID'),
    clientSecret: provider.secret('Client secret'),
    ...(scope && { scope }),
  };
}

function proxyOf(part: Part): string | undefined {
  const service = part.service('Proxy Configuration Service');
  if (service) {
    service.expect('http', 'Proxy Type');
    service.expect(undefined, 'Proxy User Name', 'proxy-user-name');
  }
  part.expect(undefined, 'Proxy Username');
  const host = service ? service.required('Proxy Server Host') : part.fixed('Proxy Host');
  return host && `http://${host}:${service?.fixed('Proxy Server Port') ?? part.fixed('Proxy Port') ?? 80}`;
}

function request(part: Part, method: string): Step['config'] {
  const url = part.text('HTTP URL', 'URL');
  if (!url) throw new Unconvertible('It has no URL.');
  if (method.includes('${')) throw new Unconvertible('Its method is computed for each FlowFile.');
  part.expect(undefined, 'Request Multipart Form-Data Name');
  part.expect('false', 'Send as FlowFile');
  noteKeyStore(part);
  part.skip(...TUNING);
  const hasBody = part.flag(true, 'Request Body Enabled') && part.isFed;
  const sends = /^(POST|PUT|PATCH)$/.test(method);
  const contentType = part.settled(part.text('Request Content-Type', 'Content-Type') ?? '${mime.type}') ?? '';
  if (sends && hasBody) {
    const isOther = /csv|xml|form|plain/i.test(contentType) || !/^json|^$/.test(formatUpstream(part).name ?? '');
    if (isOther) throw new Unconvertible('It sends something other than JSON. Use HttpFetch, and write its body.');
    part.differs('It makes a request for each record, with that record as JSON.');
  }
  if (part.choice('Response Cookie Strategy') === 'accept_all') part.differs('It keeps no cookies.');
  const config = {
    url: part.isFed ? url : part.fixed('HTTP URL', 'URL'),
    method: method === 'GET' ? undefined : method,
    body: sends && !hasBody ? '' : undefined,
    auth: signIn(part),
    proxy: proxyOf(part),
    timeout: part.fixed('Socket Read Timeout', 'Read Timeout', 'Data Timeout'),
    followRedirects: part.flag(part.type !== 'GetHTTP', 'Response Redirects Enabled', 'Follow Redirects')
      ? undefined
      : false,
    retries: part.processor.retries > 0 ? Math.min(Math.floor(part.processor.retries), MAX_RETRIES) : undefined,
    delay: part.isFed ? scheduleOf(part)?.every : undefined,
  };
  part.expect(undefined, 'Request Header Attributes Pattern');
  const named = Object.entries({
    'User-Agent': part.text('Request User-Agent', 'User Agent'),
    'Content-Type':
      sends && hasBody && !/^(application\/json|\$\{mime\.type\})$/.test(contentType) ? contentType : undefined,
    Accept: part.text('Accept Content-Type'),
  }).filter((header): header is [string, string] => header[1] !== undefined);
  const headers = [...named, ...part.dynamic((key) => HEADER_NAME.test(key))];
  if (url.includes('${') && part.isFed) part.differs("A record's values are escaped for their place in the URL.");
  return { ...config, headers: headers.length > 0 ? Object.fromEntries(headers) : undefined };
}

/** With a result path, the record goes on beside its response. */
function dropResponse(field = RESPONSE): AddedStep {
  return { name: 'Drop the response', type: 'Omit', config: { fields: [field] } };
}

/** The settings that read the response as NiFi's reader did, and the steps that finish that. */
function responseFormat(part: Part): { config: Step['config']; through: AddedStep[] } {
  const format = formatDownstream(part);
  const { config, through } = narrowed(part, format, ['recordsPath', 'encoding']);
  return { config: { format: format.name, ...config }, through };
}

/** Puts the start of the response in the attribute that is to hold it, if one is named. */
function noteResponse(part: Part, field: string): AddedStep[] {
  const attribute = part.fixed('Response Body Attribute Name');
  if (!attribute) part.skip('Response Body Attribute Size');
  if (!attribute) return [];
  const size = part.integer('Response Body Attribute Size') ?? ATTRIBUTE_SIZE;
  part.differs(`The attribute ${attribute} holds ${size} characters of the response, where NiFi counted bytes.`);
  return [
    {
      name: 'Note the response',
      type: 'UpdateAttribute',
      config: { set: { [attribute]: `substring(/${field}, 0, ${size})` } },
    },
  ];
}

function invokeHttp(part: Part): Conversion {
  const config = request(part, part.choice('HTTP Method')?.toUpperCase() ?? 'GET');
  const errors = { Failure: 'failure', Retry: 'failure', 'No Retry': 'failure' };
  part.differs('It retries temporary errors itself. Retry, No Retry and Failure are then one relationship, failure.');
  const field = part.isFed ? RESPONSE : 'body';
  const note = noteResponse(part, field);
  const fetch = (more: Step['config'], outlets: Conversion['outlets']): Conversion => ({
    type: 'HttpFetch',
    config: { ...config, ...more },
    outlets: { ...errors, ...outlets },
  });
  const Original = { through: [...note, dropResponse(field)] };
  const resultPath = part.isFed ? RESPONSE : undefined;
  if (note.length > 0 || (part.isFed && part.leads('Original') && !part.leads('Response'))) {
    // A response that goes into an attribute goes nowhere else.
    if (part.leads('Response')) part.expect('false', 'Response Generation Required');
    return fetch({ format: 'text', resultPath }, { Response: [], Original });
  }
  const { config: format, through } = responseFormat(part);
  if (!part.isFed || !part.leads('Original')) return fetch(format, { Response: { through }, Original: [] });
  const take = { name: 'Take the response', type: 'Split', config: { path: RESPONSE, keepParent: false } };
  return fetch({ ...format, resultPath }, { Response: { through: [take, ...through] }, Original });
}

function getHttp(part: Part): Conversion {
  const { config, through } = responseFormat(part);
  return { type: 'HttpFetch', config: { ...request(part, 'GET'), ...config }, outlets: { success: { through } } };
}

function listen(part: Part): Conversion {
  if (part.service('SSL Context Service')) {
    throw new Unconvertible('It listens with TLS. Use HttpListen behind a proxy that has the certificate.');
  }
  const path = part.type === 'ListenHTTP' ? (part.fixed('Base Path') ?? 'contentListener') : '';
  const url = `http://127.0.0.1:${part.fixed('Listening Port') ?? 80}/${path}`;
  part.skip('HTTP Context Map');
  part.skip('Authorized DN Pattern', 'authorized-issuer-dn-pattern');
  part.skip('Max Unconfirmed Flowfile Time', 'multipart-request-max-size', 'multipart-read-buffer-size');
  part.skip('Multipart Read Buffer Size', 'max-thread-pool-size', 'container-queue-size');
  part.skip(
    'client-authentication',
    'Client Authentication',
    'Default URL Character Set',
    'HTTP Protocols',
    'Maximum Threads',
  );
  part.differs(
    'It takes only POST, from senders that give its token, and from this machine until its URL says 0.0.0.0.',
  );
  return { type: 'HttpListen', config: { url, token: part.secret('token') }, isEndless: true };
}

function respond(part: Part): Conversion {
  if (!part.choice('HTTP Status Code')?.startsWith('2'))
    throw new Unconvertible('HttpListen chooses its status itself.');
  part.skip('HTTP Context Map');
  part.differs(
    'HttpListen answers 200 as soon as the records are on disk, so the sender gets no content from the flow.',
  );
  return passOn();
}

export const httpConverters: Record<string, Converter> = {
  InvokeHTTP: invokeHttp,
  GetHTTP: getHttp,
  PostHTTP: (part) => ({
    type: 'HttpFetch',
    config: { ...request(part, 'POST'), format: 'text', resultPath: RESPONSE },
    outlets: { success: { through: [dropResponse()] } },
  }),
  ListenHTTP: listen,
  HandleHttpRequest: listen,
  HandleHttpResponse: respond,
};
