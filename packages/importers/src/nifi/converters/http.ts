import { type AddedStep, type Conversion, type Converter, passOn, type Step, Unconvertible } from '../conversion.ts';
import { formatDownstream, formatUpstream } from '../formats.ts';
import { OUTSIDE_SERVICE } from '../model.ts';
import type { Part } from '../part.ts';
import { scheduleOf } from '../schedule.ts';

const RESPONSE = 'nifi_response';
const HEADER_NAME = /^[\w-]+$/;
const MAX_RETRIES = 20;

/** Old and new names of what only tunes NiFi's client. Those without a space could otherwise pass for headers. */
const TUNING = [
  ...['Connection Timeout', 'Socket Connect Timeout', 'Socket Write Timeout', 'idle-timeout', 'Socket Idle Timeout'],
  ...[
    'max-idle-connections',
    'Socket Idle Connections',
    'disable-http2',
    'HTTP/2 Disabled',
    'use-etag',
    'Response Cache Enabled',
  ],
  ...[
    'etag-max-cache-size',
    'Response Cache Size',
    'Include Date Header',
    'Request Date Header Enabled',
    'Use Chunked Encoding',
  ],
  ...[
    'flow-file-naming-strategy',
    'Response FlowFile Naming Strategy',
    'Max Length To Put In Attribute',
    'Response Body Attribute Size',
  ],
  ...[
    'set-form-filename',
    'Request Multipart Form-Data Filename Enabled',
    'Content-Encoding',
    'Request Content-Encoding',
  ],
  ...['Proxy Type', 'Penalize on "No Retry"', 'Request Failure Penalization Enabled', 'Filename', 'Max Batch Size'],
  ...['ignore-response-content', 'Response Body Ignored', 'Compression Level', 'redirect-cookie-policy'],
];

/** NiFi keeps certificates in Java's key stores, which Millrace does not read. */
export function noteKeyStore(part: Part): boolean {
  const service = part.service('SSL Context Service', 'ssl-context-service', 'el-cs-ssl-context-service');
  if (service)
    part.differs('It trusts the public authorities. Give it a private one, or a client certificate, as PEM files.');
  return service !== undefined;
}

function signIn(part: Part): Step['config'][string] {
  const user = part.fixed('Request Username', 'Basic Authentication Username', 'Username');
  const passwords = ['Password', 'Request Password', 'Basic Authentication Password'];
  const provider = part.service('Request OAuth2 Access Token Provider', 'oauth2-access-token-provider');
  part.expect('false', 'Request Digest Authentication Enabled', 'Digest Authentication');
  if (user) return { type: 'basic', user, password: part.secret(...passwords) };
  part.skip(...passwords, 'OAuth2 Access Token Refresh Strategy');
  if (!provider) return undefined;
  if (provider.type === OUTSIDE_SERVICE || provider.choice('Grant Type', 'grant-type') !== 'client_credentials') {
    throw new Unconvertible('Of the OAuth2 grants, HttpFetch has only client credentials.');
  }
  const scope = provider.fixed('Scope');
  return {
    type: 'oauth2',
    tokenUrl: provider.required('Authorization Server URL', 'authorization-server-url'),
    clientId: provider.required('Client ID', 'client-id'),
    clientSecret: provider.secret('Client secret', 'client-secret'),
    ...(scope && { scope }),
  };
}

function proxyOf(part: Part): string | undefined {
  const service = part.service('Proxy Configuration Service', 'proxy-configuration-service');
  if (service) {
    service.expect('http', 'Proxy Type', 'proxy-type');
    service.expect(undefined, 'Proxy User Name', 'proxy-user-name');
  }
  part.expect(undefined, 'Proxy Username', 'invokehttp-proxy-user');
  const host = service ? service.required('Proxy Server Host', 'proxy-server-host') : part.fixed('Proxy Host');
  return (
    host &&
    `http://${host}:${service?.fixed('Proxy Server Port', 'proxy-server-port') ?? part.fixed('Proxy Port') ?? 80}`
  );
}

function request(part: Part, method: string): Step['config'] {
  const url = part.text('HTTP URL', 'Remote URL', 'URL');
  if (!url) throw new Unconvertible('It has no URL.');
  if (method.includes('${')) throw new Unconvertible('Its method is computed for each FlowFile.');
  part.expect(undefined, 'Request Multipart Form-Data Name', 'form-body-form-name');
  part.expect('false', 'Send as FlowFile');
  noteKeyStore(part);
  part.skip(...TUNING);
  const hasBody = part.flag(true, 'Request Body Enabled', 'send-message-body') && part.isFed;
  const sends = /^(POST|PUT|PATCH)$/.test(method);
  const contentType = part.settled(part.text('Request Content-Type', 'Content-Type') ?? '${mime.type}') ?? '';
  if (sends && hasBody) {
    const isOther = /csv|xml|form|plain/i.test(contentType) || !/^json|^$/.test(formatUpstream(part).name ?? '');
    if (isOther) throw new Unconvertible('It sends something other than JSON. Use HttpFetch, and write its body.');
    part.differs('It makes a request for each record, with that record as JSON.');
  }
  if (part.choice('Response Cookie Strategy', 'cookie-strategy') === 'accept_all') part.differs('It keeps no cookies.');
  const config = {
    url: part.isFed ? url : part.fixed('HTTP URL', 'Remote URL', 'URL'),
    method: method === 'GET' ? undefined : method,
    body: sends && !hasBody ? '' : undefined,
    auth: signIn(part),
    proxy: proxyOf(part),
    timeout: part.fixed('Socket Read Timeout', 'Read Timeout', 'Data Timeout'),
    followRedirects: part.flag(true, 'Response Redirects Enabled', 'Follow Redirects') ? undefined : false,
    retries: part.processor.retries > 0 ? Math.min(Math.floor(part.processor.retries), MAX_RETRIES) : undefined,
    delay: part.isFed ? scheduleOf(part)?.every : undefined,
  };
  part.expect(undefined, 'Request Header Attributes Pattern', 'Attributes to Send');
  const named = Object.entries({
    'User-Agent': part.text('Request User-Agent', 'Useragent', 'User Agent'),
    Accept: part.text('Accept Content-Type'),
  }).filter((header): header is [string, string] => header[1] !== undefined);
  const headers = [...named, ...part.dynamic((key) => HEADER_NAME.test(key))];
  if (url.includes('${') && part.isFed) part.differs("A record's values are escaped for their place in the URL.");
  return { ...config, headers: headers.length > 0 ? Object.fromEntries(headers) : undefined };
}

/** With a result path, the record goes on beside its response. */
function dropResponse(): AddedStep {
  return { name: 'Drop the response', type: 'Omit', config: { fields: [RESPONSE] } };
}

function responseFormat(part: Part): Step['config'] {
  const { name, settings } = formatDownstream(part);
  return { format: name, recordsPath: settings?.recordsPath };
}

function invokeHttp(part: Part): Conversion {
  const config = request(part, part.choice('HTTP Method')?.toUpperCase() ?? 'GET');
  const attribute = part.fixed('Response Body Attribute Name', 'Put Response Body In Attribute');
  const errors = { Failure: 'failure', Retry: 'failure', 'No Retry': 'failure' };
  part.differs('It retries passing faults itself. Retry, No Retry and Failure are then one relationship, failure.');
  if (!part.isFed || !part.leads('Original')) {
    return {
      type: 'HttpFetch',
      config: { ...config, ...responseFormat(part) },
      outlets: { ...errors, Response: 'success', Original: [] },
    };
  }
  const note = {
    name: 'Note the response',
    type: 'UpdateAttribute',
    config: { set: { [attribute ?? '']: `/${RESPONSE}` } },
  };
  const take = { name: 'Take the response', type: 'Split', config: { path: RESPONSE, keepParent: false } };
  return {
    type: 'HttpFetch',
    config: {
      ...config,
      ...(part.leads('Response') ? responseFormat(part) : { format: 'text' }),
      resultPath: RESPONSE,
    },
    outlets: {
      ...errors,
      Response: { through: [take] },
      Original: { through: [...(attribute ? [note] : []), dropResponse()] },
    },
  };
}

function listen(part: Part): Conversion {
  if (part.service('SSL Context Service')) {
    throw new Unconvertible('It listens with TLS. Use HttpListen behind a proxy that has the certificate.');
  }
  const path = part.type === 'ListenHTTP' ? (part.fixed('Base Path') ?? 'contentListener') : '';
  const url = `http://127.0.0.1:${part.fixed('Listening Port') ?? 80}/${path}`;
  part.service('HTTP Context Map');
  part.skip(
    'Authorized DN Pattern',
    'Authorized Subject DN Pattern',
    'authorized-issuer-dn-pattern',
    'Authorized Issuer DN Pattern',
  );
  part.skip(
    'Max Unconfirmed Flowfile Time',
    'multipart-request-max-size',
    'Multipart Request Max Size',
    'multipart-read-buffer-size',
  );
  part.skip(
    'Multipart Read Buffer Size',
    'max-thread-pool-size',
    'Maximum Thread Pool Size',
    'container-queue-size',
    'Container Queue Size',
  );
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
  return { type: 'HttpListen', config: { url, token: part.secret('token') } };
}

function respond(part: Part): Conversion {
  if (!part.choice('HTTP Status Code')?.startsWith('2'))
    throw new Unconvertible('HttpListen chooses its status itself.');
  part.service('HTTP Context Map');
  part.differs(
    'HttpListen answers 200 as soon as the records are on disk, so the sender gets no content from the flow.',
  );
  return passOn();
}

export const httpConverters: Record<string, Converter> = {
  InvokeHTTP: invokeHttp,
  GetHTTP: (part) => ({ type: 'HttpFetch', config: { ...request(part, 'GET'), ...responseFormat(part) } }),
  PostHTTP: (part) => ({
    type: 'HttpFetch',
    config: { ...request(part, 'POST'), format: 'text', resultPath: RESPONSE },
    outlets: { success: { through: [dropResponse()] } },
  }),
  ListenHTTP: listen,
  HandleHttpRequest: listen,
  HandleHttpResponse: respond,
};
