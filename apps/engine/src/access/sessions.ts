import { randomBytes } from 'node:crypto';
import { SESSIONS } from '../storage/keys.ts';
import { type Key, type KeyValueStore, scan } from '../storage/ports.ts';
import { digest } from './tokens.ts';

export const SESSION_SECONDS = 90 * 24 * 3600;
/** A program that signs in again and again must not fill the store. */
const MOST_FOR_A_TOKEN = 100;

/** One browser's sign-in. */
export interface Session {
  /** The `hashOf` the token that opened it. It is good only as long as that token. */
  token: string;
  name: string;
  endsAt: number;
}

const keyOf = (cookie: string): Key => [...SESSIONS, digest(cookie).toString('hex')];

/** The browsers that are signed in. The store has only the hashes of their cookies, which sign nobody in. */
export class Sessions {
  constructor(private readonly store: KeyValueStore) {}

  /** Answers with the cookie, which is new unless one is given to renew. Old sessions make room. */
  async open(token: string, name: string, cookie = randomBytes(32).toString('base64url')): Promise<string> {
    const now = Date.now();
    const all: { key: Key; value: Session }[] = [];
    for await (const entry of scan<Session>(this.store, SESSIONS)) all.push(entry);
    const ofToken = all.filter(({ value }) => value.token === token).sort((a, b) => b.value.endsAt - a.value.endsAt);
    const old = [...all.filter(({ value }) => value.endsAt <= now), ...ofToken.slice(MOST_FOR_A_TOKEN - 1)];
    const session: Session = { token, name, endsAt: now + SESSION_SECONDS * 1000 };
    await this.store.commit([...old.map(({ key }) => [key] as const), [keyOf(cookie), session]]);
    return cookie;
  }

  /** Asks the store each time, since another process may have ended it. */
  async find(cookie: string): Promise<Session | undefined> {
    const session = await this.store.get<Session>(keyOf(cookie));
    return session && session.endsAt > Date.now() ? session : undefined;
  }

  async end(cookie: string): Promise<void> {
    await this.store.commit([[keyOf(cookie)]]);
  }
}
