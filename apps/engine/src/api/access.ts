import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import {
  CALLER_HEADER,
  type Caller,
  callerTag,
  type Access as Needed,
  notPermitted,
  permits,
} from '@millrace/flow/api';
import { SESSION_SECONDS, type Sessions } from '../access/sessions.ts';
import { digest, hashOf, OWNER, type Tokens } from '../access/tokens.ts';
import { HttpError } from './http-error.ts';
import { hostsOf, isOwnOrigin } from './reached-at.ts';

const same = (a: string, b: string): boolean => timingSafeEqual(digest(a), digest(b));

export interface Visitor extends Caller {
  via: 'api' | 'editor';
}

/** Who may use the API. */
export class Access {
  /** Browsers share cookies among a host's ports, so each engine needs a name of its own. */
  private readonly cookieName: string;
  private readonly ownerHash: string;

  /** `hostNames` are the names, besides localhost, that the engine is reached by. */
  constructor(
    ownerToken: string,
    private readonly tokens: Tokens,
    private readonly sessions: Sessions,
    private readonly hostNames: string[],
  ) {
    this.cookieName = `millrace_${digest(`name ${ownerToken}`).toString('hex', 0, 6)}`;
    this.ownerHash = hashOf(ownerToken);
  }

  /** Another site can point a name of its own at this machine, and would then count as the same origin. */
  checkHost(request: IncomingMessage): void {
    for (const host of hostsOf(request)) {
      const name = URL.parse(`http://${host}`)?.hostname ?? '';
      if (isIP(name.replace(/^\[|\]$/g, '')) || name === 'localhost') continue;
      if (this.hostNames.some((allowed) => allowed.toLowerCase() === name)) continue;
      const advice = 'Use the printed link, or add the name to MILLRACE_ALLOWED_HOSTS.';
      throw new HttpError(403, 'unknown_host', `This engine does not answer to the name "${name}". ${advice}`);
    }
  }

  /** A page on another port of this host is sent the cookie too, so SameSite is not enough. */
  checkOrigin(request: IncomingMessage): void {
    const { origin } = request.headers;
    if (origin === undefined || isOwnOrigin(origin, request)) return;
    const found = `A page from ${origin} may not use the API at ${hostsOf(request)[0]}.`;
    const advice =
      "If that is a proxy's doing, have it pass on the browser's host and port in Host or X-Forwarded-Host.";
    throw new HttpError(403, 'foreign_origin', `${found} ${advice}`);
  }

  /** Who is calling. Throws unless that is at least what is needed. */
  async admit(request: IncomingMessage, needed: Needed): Promise<Visitor> {
    const bearer = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    const program = bearer === undefined ? undefined : await this.callerOf(hashOf(bearer));
    const caller = program ?? (await this.browserCaller(request));
    if (!permits(caller.role, needed)) throw new HttpError(403, 'not_permitted', notPermitted(caller, needed));
    return { ...caller, via: program ? 'api' : 'editor' };
  }

  /** The Set-Cookie header that signs a browser in. Whoever else it was signed in as is signed out. */
  async signIn(token: string, request: IncomingMessage): Promise<string> {
    const hash = hashOf(token);
    const caller = await this.callerOf(hash);
    if (!caller) {
      const message = 'This token was revoked, or is not one of this engine. Ask for a new link.';
      throw new HttpError(401, 'wrong_token', message);
    }
    const earlier = this.cookieOf(request);
    // The same link in a second tab leaves the first one connected.
    const isSame = earlier !== undefined && (await this.sessions.find(earlier))?.token === hash;
    if (!isSame) await this.signOut(request);
    const cookie = await this.sessions.open(hash, caller.name, isSame ? earlier : undefined);
    return this.cookie(cookie, SESSION_SECONDS, request);
  }

  /** Ends the browser's session, and answers with the Set-Cookie header that has it forget the cookie. */
  async signOut(request: IncomingMessage): Promise<string> {
    const cookie = this.cookieOf(request);
    if (cookie !== undefined) await this.sessions.end(cookie);
    return this.cookie('', 0, request);
  }

  private cookieOf({ headers }: IncomingMessage): string | undefined {
    return new RegExp(`(?:^|;)\\s*${this.cookieName}=([\\w-]+)`).exec(headers.cookie ?? '')?.[1];
  }

  private async browserCaller(request: IncomingMessage): Promise<Caller> {
    const cookie = this.cookieOf(request);
    const session = cookie === undefined ? undefined : await this.sessions.find(cookie);
    if (!session) {
      const advice = 'Open the link that "millrace serve" printed, or send a token as "Authorization: Bearer TOKEN".';
      throw new HttpError(401, 'not_signed_in', `You are not signed in. ${advice}`);
    }
    const caller = await this.callerOf(session.token);
    if (!caller)
      throw new HttpError(401, 'token_revoked', `The token "${session.name}" was revoked. Ask for a new link.`);
    // Tabs share the cookie, so a sign-in in one changes who all of them are.
    const expected = request.headers[CALLER_HEADER];
    if (expected !== undefined && expected !== callerTag(caller)) {
      const who = caller.role === 'owner' ? 'the owner' : `"${caller.name}" (${caller.role})`;
      throw new HttpError(401, 'other_caller', `Another tab has signed this browser in as ${who}.`);
    }
    return caller;
  }

  private cookie(session: string, seconds: number, { headers, socket }: IncomingMessage): string {
    // A proxy in front may be what speaks TLS.
    const secure = 'encrypted' in socket || headers.origin?.startsWith('https:') ? '; Secure' : '';
    return `${this.cookieName}=${session}; Path=/api; Max-Age=${seconds}; HttpOnly; SameSite=Strict${secure}`;
  }

  private async callerOf(hash: string): Promise<Caller | undefined> {
    if (same(hash, this.ownerHash)) return { name: OWNER, role: 'owner' };
    const token = await this.tokens.find(hash);
    return token && { name: token.name, role: token.role };
  }
}
