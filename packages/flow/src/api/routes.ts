import { z } from 'zod';
import { catalogueSchema } from '../catalogue.ts';
import { flowSchema } from '../schema.ts';
import { type Access, accessRoutes } from './access.ts';
import { clusterRoutes } from './cluster.ts';
import { done } from './common.ts';
import { connectionRoutes } from './connections.ts';
import { crawlRoutes } from './crawls.ts';
import { documentRoutes } from './document-routes.ts';
import { serviceCheckSchema, serviceSummarySchema } from './documents.ts';
import { evaluationRequestSchema, evaluationSchema, functionReferenceSchema } from './expressions.ts';
import { importRoutes } from './import-routes.ts';
import { provenanceRoutes } from './provenance-routes.ts';
import { previewRequestSchema, previewSchema } from './records.ts';
import { runningRoutes } from './running-routes.ts';
import { streamRoutes } from './streams.ts';

export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With `:name` for each part that varies. */
  path: string;
  /** The least that a caller must be. */
  access: Access;
  /** It only tries something out, so the audit list leaves it out although it is no GET. */
  isTrial?: true;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Of a good answer, if it is not 200. With 204 there is no body. */
  status?: 202 | 204;
  /** A media type instead of a schema marks a download. */
  response: z.ZodType | 'application/json' | 'application/jsonl' | 'text/plain; version=0.0.4';
}

/** The whole HTTP API. The server, the editor's client and the OpenAPI document are all made from this table. */
export const routes = {
  signIn: {
    method: 'POST',
    path: '/api/sign-in',
    access: 'anyone',
    summary: 'Signs a browser in with a named token, or that of the printed link, `/#token=...`.',
    body: z.strictObject({ token: z.string() }),
    response: done,
  },
  catalogue: {
    method: 'GET',
    path: '/api/catalogue',
    access: 'viewer',
    summary: 'The types of processors and services.',
    response: catalogueSchema,
  },
  openApi: {
    method: 'GET',
    path: '/api/openapi.json',
    access: 'viewer',
    summary: 'This API as an OpenAPI 3.1 document.',
    response: z.looseObject({}),
  },
  flowFileSchema: {
    method: 'GET',
    path: '/api/flow.schema.json',
    access: 'viewer',
    summary: 'The JSON Schema of a flow file, with the settings of each type.',
    response: z.looseObject({}),
  },
  preview: {
    method: 'POST',
    path: '/api/flows/:flow/preview',
    access: 'editor',
    isTrial: true,
    summary: "Runs one of a draft's processors on samples. Nothing is written or dequeued.",
    body: previewRequestSchema,
    response: previewSchema,
  },
  evaluate: {
    method: 'POST',
    path: '/api/expressions/evaluate',
    access: 'editor',
    isTrial: true,
    summary: 'Evaluates an expression or a RecordPath for each sample.',
    body: evaluationRequestSchema,
    response: evaluationSchema,
  },
  listFunctions: {
    method: 'GET',
    path: '/api/expressions/functions',
    access: 'viewer',
    summary: 'The functions of Expression Language and of RecordPath.',
    response: functionReferenceSchema,
  },
  listServices: {
    method: 'GET',
    path: '/api/services',
    access: 'viewer',
    summary: 'The services of all flows.',
    response: z.array(serviceSummarySchema),
  },
  testService: {
    method: 'POST',
    path: '/api/flows/:flow/services/:service/test',
    access: 'editor',
    isTrial: true,
    summary: 'Tries a service, as it is in the given draft or else as saved.',
    body: z.strictObject({ flow: flowSchema.optional() }),
    response: serviceCheckSchema,
  },
  health: {
    method: 'GET',
    path: '/healthz',
    access: 'anyone',
    summary: 'Answers 200 while the engine can read its store, and else 503.',
    response: z.object({ status: z.literal('ok') }),
  },
  metrics: {
    method: 'GET',
    path: '/metrics',
    access: 'viewer',
    summary: 'Metrics for Prometheus.',
    response: 'text/plain; version=0.0.4',
  },
  ...documentRoutes,
  ...importRoutes,
  ...runningRoutes,
  ...provenanceRoutes,
  ...accessRoutes,
  ...crawlRoutes,
  ...clusterRoutes,
  ...streamRoutes,
  ...connectionRoutes,
} as const satisfies Record<string, Route>;

export type Routes = typeof routes;
export type RouteName = keyof Routes;

type PathNames<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | PathNames<Rest>
  : Path extends `${string}:${infer Name}`
    ? Name
    : never;

export type RouteParams<Name extends RouteName> = Record<PathNames<Routes[Name]['path']>, string>;
export type RouteQuery<Name extends RouteName> = Routes[Name] extends { query: infer Query }
  ? z.output<Query>
  : undefined;
export type RouteBody<Name extends RouteName> = Routes[Name] extends { body: infer Body } ? z.output<Body> : undefined;
export type RouteResponse<Name extends RouteName> = Routes[Name]['response'] extends z.ZodType
  ? z.output<Routes[Name]['response']>
  : string;
