import type { Cookies } from '@millrace/sdk/kit/http/index';
import { Cookie, CookieJar } from 'tough-cookie';

const MOST_HOSTS = 1000;
/** Shorter values, such as `1` or `en`, are no credentials, and would be found all over a message. */
const SHORTEST_SECRET = 8;
const MOST_SECRETS = 200;

function dropOldest<Key>(kept: Map<Key, unknown> | Set<Key>, most: number): void {
  if (kept.size > most) kept.delete(kept.keys().next().value as Key);
}

/** Cookies in memory. Each host and port has a jar of its own, so a Domain attribute shares nothing. */
export class HostCookies implements Cookies {
  /** The latest values, to be concealed. */
  readonly secrets = new Set<string>();
  private readonly jars = new Map<string, CookieJar>();

  headerFor(url: URL, given = ''): string {
    const kept = this.jars.get(url.host)?.getCookiesSync(url.href, { sort: true }) ?? [];
    for (const cookie of kept) this.noteSecret(cookie);
    const own = given.split(/; */).filter((pair) => pair && !kept.some(({ key }) => pair.startsWith(`${key}=`)));
    return [...own, ...kept.map((cookie) => cookie.cookieString())].join('; ');
  }

  keep(url: URL, lines: string[]): void {
    const jar = this.jars.get(url.host) ?? new CookieJar();
    this.jars.delete(url.host);
    this.jars.set(url.host, jar);
    dropOldest(this.jars, MOST_HOSTS);
    for (const cookie of lines.flatMap((line) => Cookie.parse(line) ?? [])) {
      this.noteSecret(cookie);
      jar.setCookieSync(cookie, url.href, { ignoreError: true });
    }
  }

  private noteSecret({ value }: Cookie): void {
    if (value.length < SHORTEST_SECRET) return;
    this.secrets.delete(value);
    this.secrets.add(value);
    dropOldest(this.secrets, MOST_SECRETS);
  }
}
