import type { Problem } from '@millrace/flow';
import {
  type ApiErrorBody,
  CALLER_HEADER,
  callerTag,
  notPermitted,
  permits,
  type RouteBody,
  type RouteName,
  type RouteParams,
  type RouteQuery,
  type RouteResponse,
  routes,
} from '@millrace/flow/api';
import { parseJson, stringify } from '@millrace/records';
import { create } from 'zustand';
import { caller, isViewer } from './caller.ts';

export class ApiError extends Error {
  override name = 'ApiError';
  readonly code: string;
  readonly problems: Problem[];

  /** `status` is 0 when the engine did not answer. */
  constructor(
    readonly status: number,
    { code, message, problems = [] }: ApiErrorBody,
  ) {
    super(message);
    this.code = code;
    this.problems = problems;
  }
}

/** Why the engine no longer takes this tab for whom it was signed in as. */
export const useSignedOut = create<ApiError | undefined>(() => undefined);

/** A route's path parameters by name, with its `query` and `body`. */
export type ApiRequest<Name extends RouteName> = RouteParams<Name> &
  (RouteQuery<Name> extends undefined ? unknown : { query?: Partial<RouteQuery<Name>> }) &
  (RouteBody<Name> extends undefined ? unknown : { body: RouteBody<Name> }) & { signal?: AbortSignal };

type Arguments<Name extends RouteName> =
  object extends ApiRequest<Name> ? [request?: ApiRequest<Name>] : [request: ApiRequest<Name>];

/** The parts of any route's request that name things. */
export interface AnyRequest {
  flow?: string;
  processor?: string;
  processors?: string[];
  queue?: string;
  query?: AnyRequest | undefined;
  body?: AnyRequest | undefined;
  signal?: AbortSignal;
}

let rewrite = (_name: RouteName, request: AnyRequest): AnyRequest => request;

/** Has every request pass through a function. */
export function rewriteRequests(change: typeof rewrite): void {
  rewrite = change;
}

/** A route's address, such as for a download link. */
export function apiUrl<Name extends RouteName>(name: Name, ...[request]: Arguments<Name>): string {
  const { query = {}, ...parts } = rewrite(name, (request ?? {}) as AnyRequest) as Record<string, string> & {
    query?: object;
  };
  const path = routes[name].path.replace(/:(\w+)/g, (_, part: string) => encodeURIComponent(parts[part] ?? ''));
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined && value !== ''));
  return search.size > 0 ? `${path}?${search}` : path;
}

/** A viewer has no draft, so questions about one are asked of the saved flow. */
const SAVED_FLOW_ROUTES: Partial<Record<RouteName, RouteName>> = {
  validateFlow: 'savedProblems',
  subFlows: 'savedSubFlows',
};

/** Calls the engine: `api('saveFlow', { flow: id, body })`. Throws an ApiError. */
export async function api<Name extends RouteName>(name: Name, ...given: Arguments<Name>): Promise<RouteResponse<Name>> {
  const { body, signal } = rewrite(name, (given[0] ?? {}) as AnyRequest);
  const route = routes[name];
  const instead = isViewer() && SAVED_FLOW_ROUTES[name];
  if (instead) return api(instead as Name, ...([{ ...given[0], body: undefined }] as unknown as Arguments<Name>));
  if (!permits(caller.role, route.access)) {
    throw new ApiError(403, { code: 'not_permitted', message: notPermitted(caller, route.access) });
  }
  let response: Response;
  let text: string;
  try {
    response = await fetch(apiUrl(name, ...given), {
      method: route.method,
      signal,
      // A secret that is typed as the page is left must still arrive.
      keepalive: name === 'keepSecret',
      headers: { 'content-type': 'application/json', ...(caller.name && { [CALLER_HEADER]: callerTag(caller) }) },
      body: body === undefined ? undefined : stringify(body),
    });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError(0, {
      code: 'engine_unreachable',
      message: 'The engine does not answer. Check that it is running.',
    });
  }
  if (!response.ok) {
    const error = new ApiError(response.status, errorBody(response, text));
    // A link that is refused leaves the browser's own sign-in as it was.
    const isSignedOut = error.status === 401 && name !== 'signIn';
    // The first reason says more than the refusals that follow from it.
    if (isSignedOut) useSignedOut.setState((first) => (error.code === 'other_caller' ? error : (first ?? error)), true);
    throw error;
  }
  if (response.status === 204) return undefined as RouteResponse<Name>;
  return (typeof route.response === 'string' ? text : parseJson(text)) as RouteResponse<Name>;
}

function errorBody(response: Response, text: string): ApiErrorBody {
  if (response.headers.get('content-type')?.includes('json')) {
    const body = JSON.parse(text);
    return body.error ?? body;
  }
  return { code: 'unexpected_answer', message: `The engine answered ${response.status} ${response.statusText}.` };
}
