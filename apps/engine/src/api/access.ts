import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { HttpError } from './http-error.ts';

const COOKIE_SECONDS = 90 * 24 * 3600;

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const same = (a: string, b: string): boolean => timingSafeEqual(digest(a), digest(b));

function urlOf(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** Who may use the API. */
export class Access {
  /** Browsers share cookies among a host's ports, so each engine needs a name of its own. */
  private readonly cookieName: string;
  private readonly session: string;

  /** `hostNames` are the names, besides localhost, that the engine is reached by. */
  constructor(
    private readonly token: string,
    private readonly hostNames: string[],
  ) {
    this.cookieName = `millrace_${digest(`name ${token}`).toString('hex', 0, 6)}`;
    this.session = digest(`session ${token}`).toString('base64url');
  }

  /** Another site can point a name of its own at this machine, and would then count as the same origin. */
  checkHost({ headers }: IncomingMessage): void {
    const name = urlOf(`http://${headers.host ?? ''}`)?.hostname ?? '';
    if (isIP(name.replace(/^\[|\]$/g, '')) || name === 'localhost') return;
    if (this.hostNames.some((allowed) => allowed.toLowerCase() === name)) return;
    const advice = 'Use the printed link, or add the name to MILLRACE_ALLOWED_HOSTS.';
    throw new HttpError(403, 'unknown_host', `This engine does not answer to the name "${name}". ${advice}`);
  }

  /** A page on another port of this host is sent the cookie too, so SameSite is not enough. */
  checkOrigin({ headers }: IncomingMessage): void {
    if (headers.origin === undefined || urlOf(headers.origin)?.host === headers.host?.toLowerCase()) return;
    throw new HttpError(403, 'foreign_origin', 'Pages from other origins may not use this API.');
  }

  checkSignedIn({ headers }: IncomingMessage): void {
    const bearer = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (bearer !== undefined && same(bearer, this.token)) return;
    if (headers.cookie?.split(';').some((cookie) => same(cookie.trim(), `${this.cookieName}=${this.session}`))) return;
    const advice = 'Open the link that "millrace serve" printed, or send its token as "Authorization: Bearer TOKEN".';
    throw new HttpError(401, 'not_signed_in', `You are not signed in. ${advice}`);
  }

  /** The Set-Cookie header that signs a browser in. */
  signIn(token: string, { headers }: IncomingMessage): string {
    if (!same(token, this.token)) {
      throw new HttpError(401, 'wrong_token', 'This is not the token of this engine. Open the link that it printed.');
    }
    const secure = headers.origin?.startsWith('https:') ? '; Secure' : '';
    return `${this.cookieName}=${this.session}; Path=/api; Max-Age=${COOKIE_SECONDS}; HttpOnly; SameSite=Strict${secure}`;
  }
}
