import { pipeline } from 'node:stream/promises';
import { checkShape, checkSyntax, MAX_FLOW_BYTES, type Problem, SettingSchema } from '@millrace/flow';
import {
  permits,
  type Route,
  type RouteBody,
  type RouteName,
  type RouteParams,
  type RouteQuery,
  type RouteResponse,
  type Routes,
  routes,
} from '@millrace/flow/api';
import { type JsonObject, parseJson, stringify } from '@millrace/records';
import express, { type Request, type RequestHandler, type Response, Router } from 'express';
import { z } from 'zod';
import type { Deed } from '../access/audit.ts';
import type { Access, Visitor } from './access.ts';
import { deedOf } from './deeds.ts';
import { HttpError } from './http-error.ts';

/** A flow file of the largest size still fits when it is sent as one escaped string. */
const MAX_BODY_BYTES = 2 * MAX_FLOW_BYTES;
const MAX_SIGN_IN_BYTES = 1024;
/** Parts of a path become keys in the store, which has a limit of its own. */
const MAX_PART_BYTES = 1024;

export interface Download {
  /** Without one, a browser shows it. */
  fileName?: string;
  content: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;
}

export type Call<Name extends RouteName> = RouteParams<Name> & {
  query: RouteQuery<Name>;
  body: RouteBody<Name>;
  caller: Routes[Name]['access'] extends 'anyone' ? undefined : Visitor;
  /** Fires when the client no longer waits for the answer. */
  signal: AbortSignal;
  /** Tells the audit list which flow it concerns, where the path does not. */
  concerns(flow: string): void;
};

type Answer<Name extends RouteName> = Routes[Name]['response'] extends string ? Download : RouteResponse<Name>;

export type Handlers = {
  [Name in Exclude<RouteName, 'signIn' | 'signOut'>]: (call: Call<Name>) => Answer<Name> | Promise<Answer<Name>>;
};

function refuse(problems: Problem[]): never {
  throw new HttpError(400, 'invalid_request', problems[0]?.message ?? '', problems);
}

function checked<Data>(schema: z.ZodType<Data>, input: unknown, label: string): Data {
  const { data, problems } = checkShape(schema, input, {
    label,
    noun: 'field',
    place: [],
    schema: () => SettingSchema.of(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as JsonObject),
  });
  return data ?? refuse(problems);
}

/** Not `express.json`, which would round numbers. */
function bodyOf<Data>(request: Request, schema: z.ZodType<Data>): Data {
  const text: string = request.body || '{}';
  const { fatal, repeats } = checkSyntax(text);
  if (fatal || repeats.length > 0) refuse(fatal ? [fatal] : repeats);
  return checked(schema, parseJson(text), 'The request');
}

const readText = (limit: number): RequestHandler => express.text({ type: () => true, limit });

async function answer(route: Route, result: unknown, response: Response): Promise<void> {
  response.status(route.status ?? 200);
  if (route.status === 204) return void response.end();
  if (typeof route.response !== 'string') return void response.type('json').send(stringify(result));
  const { fileName, content } = result as Download;
  if (fileName !== undefined) response.attachment(fileName);
  await pipeline(content, response.type(route.response));
}

const isAudited = ({ method, access, isTrial }: Route): boolean =>
  method !== 'GET' && permits(access, 'editor') && !isTrial;

/** A route for each entry of the table, behind the sign-in that the table gives it. */
export function apiRouter(handlers: Handlers, access: Access, audit: (deed: Deed) => Promise<void>): Router {
  const router = Router();
  const admit =
    (needed: Route['access']): RequestHandler =>
    async (request, response, next) => {
      response.set('Cache-Control', 'no-store');
      access.checkOrigin(request);
      if (needed !== 'anyone') response.locals.caller = await access.admit(request, needed);
      next();
    };
  const { signIn, signOut } = routes;
  router.post(signIn.path, admit(signIn.access), readText(MAX_SIGN_IN_BYTES), async (request, response) => {
    response.set('Set-Cookie', await access.signIn(bodyOf(request, signIn.body).token, request)).json({});
  });
  router.post(signOut.path, admit(signOut.access), async (request, response) => {
    response.set('Set-Cookie', await access.signOut(request)).json({});
  });

  for (const [name, handle] of Object.entries(handlers) as [RouteName, (call: object) => unknown][]) {
    const route: Route = routes[name];
    const method = route.method.toLowerCase() as Lowercase<Route['method']>;
    const limit = route.access === 'anyone' ? MAX_SIGN_IN_BYTES : MAX_BODY_BYTES;
    router[method](route.path, admit(route.access), readText(limit), async (request, response) => {
      // A crawled URL may be longer, and is hashed before it becomes a key.
      const { item: _, ...parts } = request.params;
      if (Object.values(parts).some((part) => Buffer.byteLength(String(part)) > MAX_PART_BYTES)) {
        throw new HttpError(400, 'invalid_request', `A part of the path is longer than ${MAX_PART_BYTES} bytes.`);
      }
      const waiting = new AbortController();
      response.on('close', () => waiting.abort());
      const { caller } = response.locals;
      const query = route.query && checked(route.query, { ...request.query }, 'The query');
      const body = route.body && bodyOf(request, route.body);
      const named = { ...request.params };
      const concerns = (flow: string): unknown => Object.assign(named, { flow });
      const result = await handle({ ...request.params, query, body, caller, signal: waiting.signal, concerns });
      const deed = isAudited(route) && deedOf(name, caller, named, body, result);
      if (deed) await audit(deed);
      await answer(route, result, response);
    });
  }

  router.use('/api', admit('viewer'), ({ method, baseUrl, path }) => {
    const message = `There is no route ${method} ${baseUrl}${path}. ${routes.openApi.path} lists them.`;
    throw new HttpError(404, 'unknown_route', message);
  });
  return router;
}
