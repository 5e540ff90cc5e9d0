import { Fault } from '@millrace/sdk';
import { basicAuthorization, type HttpClient, HttpError } from '@millrace/sdk/kit/http/index';
import { shownUrl, withParameter } from '@millrace/sdk/kit/http/request-url';
import type { FetchConfig } from '../fetch-settings.ts';
import { headerValue, type Request } from './request.ts';

type Auth = NonNullable<FetchConfig['auth']>;
type OAuth = Extract<Auth, { type: 'oauth2' }>;

/** The share of a token's life after which a new one is fetched. */
const RENEW_AT = 0.8;

/** The request with its credentials. OAuth2's header is without a token, which is added when the request is sent. */
export function signed(request: Request, auth: Auth | undefined): Request {
  const withHeader = (name: string, value: string): Request => ({
    ...request,
    headers: { ...request.headers, [name.toLowerCase()]: headerValue(name, value.trim()) },
  });
  if (!auth) return request;
  if (auth.type === 'basic') return withHeader('authorization', basicAuthorization(auth.user, auth.password));
  if (auth.type !== 'apiKey') return withHeader('authorization', `Bearer ${auth.type === 'bearer' ? auth.token : ''}`);
  return auth.in === 'header'
    ? withHeader(auth.name, auth.key)
    : { ...request, url: withParameter(request.url, auth.name, auth.key) };
}

/** OAuth2's client credentials grant: one token for all requests, fetched again when it expires or is refused. */
export class Tokens {
  private current: { token: Promise<string>; value?: string; until: number } | undefined;

  constructor(
    private readonly auth: OAuth,
    private readonly client: HttpClient,
  ) {}

  get(): Promise<string> {
    if (!this.current || Date.now() > this.current.until) {
      const granted = this.fetch();
      const current: Tokens['current'] = { token: granted.then(({ value }) => value), until: Number.POSITIVE_INFINITY };
      granted.then((grant) => Object.assign(current, grant)).catch(() => {});
      this.current = current;
    }
    return this.current.token;
  }

  forget(refused: string): void {
    if (this.current?.value === refused) this.current = undefined;
  }

  private async fetch(): Promise<{ value: string; until: number }> {
    const { tokenUrl, clientId, clientSecret, scope, in: place } = this.auth;
    const url = new URL(tokenUrl);
    const fault = (reason: string, passing: boolean): Fault =>
      new Fault('oauth_failed', `${shownUrl(url)} gave no token: ${reason}.`, { passing });
    const form = new URLSearchParams({
      grant_type: 'client_credentials',
      ...(scope && { scope }),
      ...(place === 'body' && { client_id: clientId, client_secret: clientSecret }),
    });
    const headers = {
      accept: 'application/json',
      'content-type': 'application/x-www-form-urlencoded',
      ...(place === 'header' && {
        authorization: basicAuthorization(encodeURIComponent(clientId), encodeURIComponent(clientSecret)),
      }),
    };
    // The token's life began no earlier than this.
    const askedAt = Date.now();
    const { status, body } = await this.client
      .send({ url, method: 'POST', headers, body: `${form}`, isRepeatable: true, follow: () => false })
      .catch((error) => {
        throw error instanceof HttpError ? fault(error.message, error.isPassing) : error;
      });
    const {
      access_token: value,
      expires_in: seconds,
      error = 'no access_token',
    } = await new Response(body).json().then(Object, Object);
    if (status !== 200 || typeof value !== 'string') {
      throw fault(
        `it answered ${status} with ${error}. Check the client id, secret and scope`,
        status >= 500 || status === 429,
      );
    }
    return { value, until: askedAt + (Number(seconds) || Number.POSITIVE_INFINITY) * 1000 * RENEW_AT };
  }
}
