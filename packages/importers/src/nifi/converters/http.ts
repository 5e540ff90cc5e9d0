import { type AddedStep, type Conversion, type Converter, type Step, Unconvertible } from '../conversion.ts';
import { formatDownstream, formatUpstream, isTextFormat, narrowed } from '../formats.ts';
import { getsMany, LEAVES_CONTENT } from '../grain.ts';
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

interface Body {
  /** Undefined sends the record. */
  body?: string;
  contentType?: string;
}

function noBody(part: Part): Body {
  part.skip('Request Body Enabled', 'Request Content-Type');
  return {};
}

/** Whether all its FlowFiles come from a generator that gives them no content. */
function getsNothing(part: Part): boolean {
  return part.around.graph.upstream(part.processor).every((processor) => {
    const maker = part.aside(processor);
    if (maker.type !== 'GenerateFlowFile') return LEAVES_CONTENT.test(maker.type);
    return !maker.text('Custom Text') && !/^[1-9]/.test(maker.text('File Size') ?? '');
  });
}

function bodyOf(part: Part): Body {
  const given = part.settled(part.text('Request Content-Type', 'Content-Type') ?? '${mime.type}');
  const contentType = given === '${mime.type}' ? undefined : given;
  if (!part.flag(true, 'Request Body Enabled') || getsNothing(part)) return { body: '', contentType };
  const { name = 'json' } = formatUpstream(part);
  if (!isTextFormat(name) && (!name.startsWith('json') || /csv|xml|form|plain/i.test(contentType ?? '')))
    throw new Unconvertible('It sends something other than JSON or text. Use HttpFetch, and write its body.');
  part.differs(`It makes a request for each record, with ${isTextFormat(name) ? 'its text' : 'that record as JSON'}.`);
  return { body: isTextFormat(name) ? '${text}' : undefined, contentType };
}

function request(part: Part, method: string): Step['config'] {
  const url = part.text('HTTP URL', 'URL');
  if (!url) throw new Unconvertible('It has no URL.');
  if (method.includes('${')) throw new Unconvertible('Its method is computed for each FlowFile.');
  part.expect(undefined, 'Request Multipart Form-Data Name');
  part.expect('false', 'Send as FlowFile');
  noteKeyStore(part);
  part.skip(...TUNING);
  const { body, contentType } = /^(POST|PUT|PATCH)$/.test(method) ? bodyOf(part) : noBody(part);
  const config = {
    url: part.isFed ? url : part.fixed('HTTP URL', 'URL'),
    method: method === 'GET' ? undefined : method,
    body,
    cookies: part.choice('Response Cookie Strategy') === 'accept_all' || undefined,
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
    'Content-Type': contentType,
    Accept: part.text('Accept Content-Type'),
  }).filter((header): header is [string, string] => header[1] !== undefined);
  const headers = [...named, ...part.dynamic((key) => HEADER_NAME.test(key))];
  if (getsMany(part)) part.differs('It makes a request for each record, where NiFi made one for a FlowFile of many.');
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

/** What only tunes NiFi's server, or needs TLS. */
const SERVING = [
  ...['HTTP Context Map', 'Authorized Subject DN Pattern', 'Authorized Issuer DN Pattern', 'Client Authentication'],
  ...['Max Unconfirmed Flowfile Time', 'Multipart Request Max Size', 'Multipart Read Buffer Size', 'HTTP Protocols'],
  ...['Maximum Thread Pool Size', 'Maximum Threads', 'Container Queue Size', 'Request Header Maximum Size'],
];

function listen(part: Part, path: string, more: Step['config'] = {}): Conversion {
  if (part.service('SSL Context Service')) {
    throw new Unconvertible('It listens with TLS. Use HttpListen behind a proxy that has the certificate.');
  }
  part.skip(...SERVING);
  part.differs(
    'It takes JSON, CSV or a form, from senders that give its token, and from this machine until its URL says 0.0.0.0.',
  );
  const url = `http://127.0.0.1:${part.fixed('Listening Port') ?? 80}/${path}`;
  return { type: 'HttpListen', config: { url, token: part.secret('token'), ...more }, isEndless: true };
}

function handleRequest(part: Part): Conversion {
  const allowed = part.fixed('Allowed Paths') ?? '/.*';
  const [, path, below] = /^\/?([\w/-]*?)(\/?\.\*)?$/.exec(allowed) ?? [];
  if (path === undefined) throw new Unconvertible('Its Allowed Paths are more than one path and what is below it.');
  const patches = part.choice('Additional HTTP Methods') === 'patch';
  if (!patches) part.expect(undefined, 'Additional HTTP Methods');
  const methods = ['GET', 'POST', 'PUT', 'DELETE'].filter((method) => part.flag(true, `Allow ${method}`));
  const isAnswered = part.around.graph.downstream(part.processor).some(({ type }) => type === 'HandleHttpResponse');
  part.differs('A request with no body is a record of its query.');
  return listen(part, below ? `${path}/*`.replace(/^\//, '') : path, {
    methods: patches ? [...methods, 'PATCH'] : methods,
    answer: isAnswered ? 'record' : undefined,
  });
}

function respond(part: Part): Conversion {
  part.skip('HTTP Context Map');
  const status = part.text('HTTP Status Code');
  const { name = 'json' } = formatUpstream(part);
  if (!isTextFormat(name) && !name.startsWith('json'))
    throw new Unconvertible(`It answers with ${name}, and HttpRespond with JSON or text.`);
  if (getsMany(part)) part.differs('It answers with one record. For several, set the answer of HttpListen to a list.');
  const given = part.dynamic((key) => HEADER_NAME.test(key));
  const isType = ([key]: [string, string]): boolean => key.toLowerCase() === 'content-type';
  const headers = given.filter((header) => !isType(header));
  return {
    type: 'HttpRespond',
    config: {
      status,
      body: isTextFormat(name) ? '${text}' : undefined,
      contentType: given.find(isType)?.[1],
      headers: headers.length > 0 ? Object.fromEntries(headers) : undefined,
    },
  };
}

export const httpConverters: Record<string, Converter> = {
  InvokeHTTP: invokeHttp,
  GetHTTP: getHttp,
  PostHTTP: (part) => ({
    type: 'HttpFetch',
    config: { ...request(part, 'POST'), format: 'text', resultPath: RESPONSE },
    outlets: { success: { through: [dropResponse()] } },
  }),
  ListenHTTP: (part) => listen(part, part.fixed('Base Path') ?? 'contentListener'),
  HandleHttpRequest: handleRequest,
  HandleHttpResponse: respond,
};
