import { isJsonObject } from '@millrace/flow';
import { isNumber, type Json, PathError, type Value } from '@millrace/records';
import { FORMAT_NAMES, FORMATS, isEncoding, RDF_FORMATS } from '@millrace/records/formats';
import { Template } from '@millrace/records/languages';
import {
  compiled,
  compiledEntries,
  duration,
  fieldPath,
  jsonValue,
  secret,
  setting,
  size,
  template,
} from '@millrace/sdk';
import { networkSettings } from '@millrace/sdk/kit/http/network-settings';
import { lookBackSetting } from '@millrace/sdk/kit/incremental/read-in-order';
import { fetchContextsSetting, recordPerSetting } from '@millrace/sdk/kit/rdf/rdf-settings';
import { z } from 'zod';

/** The field is in the response, so the editor must not look for it in the records. */
const IN_RESPONSE = { creates: true };

export const WRITING_METHODS = ['POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'] as const;
export const DEFAULT_MAX_PAGES = 10_000;

const advanced = { advanced: true };
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const CLIENTS_OWN = /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

/** JSON whose texts are templates. */
export type BodyShape = Template | Json | BodyShape[] | Map<string, BodyShape>;

function shapeOf(json: Json): BodyShape {
  if (typeof json === 'string') return new Template(json);
  if (Array.isArray(json)) return json.map(shapeOf);
  return isJsonObject(json) ? new Map(Object.entries(json).map(([name, item]) => [name, shapeOf(item)])) : json;
}

function templates(check: (name: string) => void = () => {}) {
  const compile = (name: string, value: Json): [string, Template] => {
    check(name);
    if (typeof value === 'string' || typeof value === 'boolean' || isNumber(value))
      return [name, new Template(`${value}`)];
    throw new PathError('Give text, such as "${id}"', 1);
  };
  return compiledEntries(compile, { value: { type: 'string', widget: 'expression', yields: 'text' } });
}

function checkHeaderName(name: string): void {
  if (!HEADER_NAME.test(name)) throw new PathError("A header's name has no spaces or colons", 1);
  if (CLIENTS_OWN.test(name)) throw new PathError('This header is set by itself. Remove it', 1);
}

export const headerTemplates = () => templates(checkHeaderName);
export const bodyShape = () => jsonValue().transform((given, context) => compiled(() => shapeOf(given), context));

const text = (title: string, description: string) => setting(z.string().min(1), title, description);
const hidden = (title: string, description: string) =>
  setting(secret().min(1), title, description, { widget: 'secret' });

const auth = z.discriminatedUnion('type', [
  z
    .strictObject({
      type: z.literal('basic'),
      user: text('User', 'The name to sign in with.'),
      password: setting(secret().default(''), 'Password', "The user's password.", { widget: 'secret' }),
    })
    .meta({ title: 'Basic' }),
  z
    .strictObject({ type: z.literal('bearer'), token: hidden('Token', 'Sent as Authorization: Bearer.') })
    .meta({ title: 'Bearer' }),
  z
    .strictObject({
      type: z.literal('apiKey'),
      key: hidden('Key', 'The API key.'),
      name: setting(
        z.string().regex(HEADER_NAME).default('X-API-Key'),
        'Name',
        'The header or parameter that carries it.',
      ),
      in: setting(z.enum(['header', 'query']).default('header'), 'Sent in', 'Where the API wants it.'),
    })
    .meta({ title: 'API key' }),
  z
    .strictObject({
      type: z.literal('oauth2'),
      tokenUrl: setting(
        z.url({ protocol: /^https?$/ }),
        'Token URL',
        'Where the client credentials are exchanged for a token.',
      ),
      clientId: text('Client id', 'The id of the client.'),
      clientSecret: hidden('Client secret', 'The secret of the client.'),
      scope: setting(z.string().optional(), 'Scope', 'The scopes to ask for, with spaces between them.'),
      in: setting(z.enum(['header', 'body']).default('header'), 'Credentials in', 'Where the token server wants them.'),
    })
    .meta({ title: 'OAuth2' }),
]);

const inBody = setting(z.boolean().optional(), 'In the body', 'Sets a field of the JSON body, not a query parameter.');
const first = (initial: number) =>
  setting(z.int().min(0).default(initial), 'First', 'The value for the first request.');

const inResponse = (title: string, description: string) =>
  setting(fieldPath().optional(), title, description, { ...IN_RESPONSE, placeholder: 'None' });
const hasMore = inResponse('Has more', "The response's field that is false on the last page.");
const parameter = setting(z.string().min(1).default('cursor'), 'Parameter', 'The query parameter that takes it.');
const endsOnRepeat = setting(
  z.boolean().optional(),
  'Ends on a repeat',
  'For an API that marks its end by giving the last page or its cursor again. Otherwise that is a failure.',
);

const paging = z.union([
  z
    .strictObject({
      nextUrl: setting(fieldPath(), 'Next URL', "The response's field with the next page's URL.", IN_RESPONSE),
      hasMore,
    })
    .meta({ title: 'Next URL' }),
  z.literal('linkHeader').meta({ title: 'Link header' }),
  z
    .strictObject({
      cursor: setting(fieldPath(), 'Cursor', "The response's field with the next page's cursor.", IN_RESPONSE),
      parameter,
      inBody,
      hasMore,
      endsOnRepeat,
    })
    .meta({ title: 'Cursor' }),
  z
    .strictObject({
      lastRecord: setting(fieldPath(), 'Field', "The field of a page's last record that is the cursor.", IN_RESPONSE),
      parameter,
      inBody,
      hasMore,
    })
    .meta({ title: 'Last record' }),
  z
    .strictObject({
      page: text('Page parameter', 'The query parameter with the page number.'),
      first: first(1),
      inBody,
      totalPages: inResponse('Total pages', "The response's field with the number of pages."),
      hasMore,
      endsOnRepeat,
    })
    .meta({ title: 'Page' }),
  z
    .strictObject({
      offset: text('Offset parameter', 'The query parameter with the number of records to skip.'),
      first: first(0),
      inBody,
      total: inResponse('Total', "The response's field with the number of all records."),
      hasMore,
      endsOnRepeat,
    })
    .meta({ title: 'Offset' }),
]);

export type Paging = z.output<typeof paging>;

const batch = z
  .strictObject({
    size: setting(z.int().min(1).default(100), 'Size', 'The most records in one request.'),
    format: setting(z.enum(['json', 'jsonl']).default('json'), 'Format', 'How the records are sent.', {
      labels: { json: 'A JSON list', jsonl: 'JSON Lines' },
    }),
    path: setting(fieldPath().optional(), 'Path', "The body's field that has the list, such as events.", {
      creates: true,
      placeholder: 'The body is the list',
      showWhen: { format: ['json'] },
    }),
    maxSize: setting(size().prefault('1MB'), 'Largest body', 'A record that is larger than this goes alone.'),
  })
  .refine(({ format, path }) => format === 'json' || !path, {
    path: ['path'],
    message: 'JSON Lines have no field around them. Remove the path, or send a JSON list.',
  });

function couldBeUrl({ prefix, constant }: Template): boolean {
  return constant === undefined
    ? /^(https?:\/\/|https?$|$)/i.test(prefix)
    : /^https?:\/\//i.test(constant) && URL.canParse(constant);
}

export const fetchConfig = z
  .strictObject({
    url: setting(
      template().refine(couldBeUrl, 'Give a URL that starts with http:// or https://.'),
      'URL',
      "Such as https://api.example.com/orders/${id}. A record's values are escaped for their place.",
      { widget: 'expression', yields: 'text' },
    ),
    method: setting(
      z.enum(['GET', 'HEAD', ...WRITING_METHODS]).default('GET'),
      'Method',
      'The preview sends only GET and HEAD.',
      {
        labels: Object.fromEntries(['GET', 'HEAD', ...WRITING_METHODS].map((name) => [name, name])),
      },
    ),
    body: setting(
      bodyShape().optional(),
      'Body',
      'JSON such as {"sku": "${sku}"}, in which a lone ${...} keeps its type, or text in quotes.',
      { widget: 'json', placeholder: 'The record, as JSON', showWhen: { method: [...WRITING_METHODS] } },
    ),
    recordsPath: setting(
      fieldPath().optional(),
      'Records path',
      "The response's list of records, such as data.items.",
      {
        widget: 'fieldPath',
        creates: true,
        placeholder: 'The whole response',
      },
    ),
    resultPath: setting(
      fieldPath().optional(),
      'Result path',
      'Keeps the record, and puts the response in this field.',
      {
        widget: 'fieldPath',
        creates: true,
        placeholder: 'The response becomes the records',
      },
    ),
    paging: setting(paging.optional(), 'Paging', 'How the next page is found.', {
      placeholder: 'None',
    }),
    onlyNewBy: setting(
      fieldPath().optional(),
      'Only what is new, by',
      "With no input: a time or number in the response's records that only ever grows, such as updated_at.",
      { ...IN_RESPONSE, placeholder: 'Read everything each time' },
    ),
    sinceParameter: setting(
      z.string().min(1).optional(),
      'Since parameter',
      'The query parameter that tells the API where to begin, such as updated_since.',
      { showWith: 'onlyNewBy' },
    ),
    sinceInBody: setting(
      z.boolean().default(false),
      'Since in the body',
      'Sets a field of the JSON body, not a query parameter.',
      { ...advanced, showWith: 'onlyNewBy' },
    ),
    key: setting(
      fieldPath().optional(),
      'Key',
      'Tells records with the same time apart. Give it if they have fields that change with each request.',
      { ...advanced, ...IN_RESPONSE, showWith: 'onlyNewBy', placeholder: 'The whole record' },
    ),
    lookBack: lookBackSetting,
    batch: setting(batch.optional(), 'Batches', 'Sends several records in one request.', {
      placeholder: 'A request for each record',
      showWhen: { method: [...WRITING_METHODS] },
    }),
    auth: setting(auth.optional(), 'Sign-in', 'Credentials go only to the origin of the URL.', { placeholder: 'None' }),
    query: setting(templates().optional(), 'Query', 'Parameters to add to the URL.', { keyTitle: 'Parameter' }),
    headers: setting(
      headerTemplates().optional(),
      'Headers',
      'The values of Authorization, Cookie and API key headers are kept as secrets.',
      { keyTitle: 'Header' },
    ),
    format: setting(
      z.enum([...FORMAT_NAMES, 'text', 'binary']).optional(),
      'Response format',
      'Text and binary responses become one record with the field body.',
      {
        ...advanced,
        placeholder: 'From the Content-Type',
        labels: Object.fromEntries(FORMAT_NAMES.map((name) => [name, FORMATS[name].title])),
      },
    ),
    recordPer: recordPerSetting({ ...advanced, showWhen: { format: RDF_FORMATS } }),
    fetchContexts: fetchContextsSetting({ showWhen: { format: ['jsonld'] } }),
    encoding: setting(
      z.string().refine(isEncoding, 'Give an encoding such as utf-8, windows-1252 or gbk.').optional(),
      'Encoding',
      "The response's charset, if the server names none or a wrong one.",
      { ...advanced, placeholder: 'From the Content-Type, else utf-8' },
    ),
    maxPages: setting(
      z.int().min(1).optional(),
      'Most pages',
      'Stops there with a warning. Reaching the default is a failure.',
      {
        ...advanced,
        placeholder: `${DEFAULT_MAX_PAGES}`,
      },
    ),
    concurrency: setting(
      z.int().min(1).max(256).default(8),
      'Concurrency',
      'Requests to one host at a time.',
      advanced,
    ),
    delay: setting(duration().prefault('0s'), 'Delay', 'The least time between two requests to a host.', advanced),
    retries: setting(
      z.int().min(0).max(20).default(3),
      'Retries',
      'After a network error, 408, 429, 500 or 502 to 504.',
      advanced,
    ),
    backOff: setting(
      duration().prefault('1s'),
      'Back-off',
      'The wait before the first retry. It doubles each time.',
      advanced,
    ),
    safeToRepeat: setting(
      z.boolean().default(false),
      'Safe to repeat',
      'Retries even a request that the server may have acted on, as suits a search.',
      { ...advanced, showWhen: { method: ['POST', 'PATCH'] } },
    ),
    timeout: setting(duration().prefault('30s'), 'Timeout', 'How long the server may be silent.', advanced),
    maxSize: setting(
      size().prefault('64MB'),
      'Largest response',
      'The limit on what is not streamed, after decompression.',
      advanced,
    ),
    followRedirects: setting(
      z.boolean().default(true),
      'Follow redirects',
      'If off, a redirect is a failure.',
      advanced,
    ),
    cookies: setting(
      z.boolean().default(false),
      'Keep cookies',
      'Sends each host the cookies that it has set.',
      advanced,
    ),
    ...networkSettings,
  })
  .refine(({ method, body }) => body === undefined || (method !== 'GET' && method !== 'HEAD'), {
    path: ['body'],
    message: 'GET and HEAD send no body. Choose another method, or use Query.',
  })
  .refine(
    ({ paging, body }) => !(typeof paging === 'object' && 'inBody' in paging && paging.inBody) || body instanceof Map,
    {
      path: ['body'],
      message: 'Paging in the body needs a body that is a JSON object.',
    },
  )
  .superRefine(({ onlyNewBy, sinceParameter, sinceInBody, batch, method, body, paging }, context) => {
    const refuse = (setting: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [setting], message });
    if (onlyNewBy && !sinceParameter)
      refuse('sinceParameter', "Name the API's parameter for the cursor, such as updated_since.");
    if (onlyNewBy && sinceInBody && !(body instanceof Map))
      refuse('body', 'A cursor in the body needs a body that is a JSON object.');
    if (batch && (method === 'GET' || method === 'HEAD'))
      refuse('batch', 'GET and HEAD send no records. Choose another method.');
    if (batch && paging) refuse('batch', 'The answer to a batch is not paged. Remove one of the two.');
  });

/** `since` is the cursor of a source that reads only what is new. */
export type FetchConfig = z.output<typeof fetchConfig> & { since?: Value | undefined };
