import { RecordError } from '@millrace/records';
import { escapedReference } from '@millrace/sdk/kit/http/redirect';

const TARGET = /[\s,]*<([^>]*)>/y;
/** A parameter may have no value. Servers leave more values unquoted than RFC 8288 allows, such as `text/html`. */
const PARAMETER = /\s*;\s*([^\s=;,]*)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^";,]*)))?/y;

interface Link {
  target: string;
  /** Of a parameter that is repeated, the first counts. */
  parameters: Map<string, string>;
}

function linksIn(header: string): Link[] {
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(header);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const links: Link[] = [];
  for (let link = take(TARGET); link; link = take(TARGET)) {
    const parameters = new Map<string, string>();
    for (let found = take(PARAMETER); found; found = take(PARAMETER)) {
      const [, name = '', quoted, bare = ''] = found;
      const key = name.toLowerCase();
      if (!parameters.has(key)) parameters.set(key, quoted?.replace(/\\(.)/g, '$1') ?? bare.trim());
    }
    links.push({ target: escapedReference((link[1] as string).trim()), parameters });
  }
  // What cannot be read may be the link to the next page.
  if (/^[\s,]*$/.test(header.slice(at))) return links;
  throw new RecordError('invalid_next_url', `its Link header cannot be read from character ${at + 1} on`);
}

/** Where the `Link` header of the response from `url` says that the next page is. */
export function nextLink(header: string, url: URL): string | undefined {
  return linksIn(header).find(({ parameters }) => {
    // With an anchor, a link is about that resource.
    const isAboutThis = URL.parse(parameters.get('anchor') ?? '', url.href)?.href === url.href;
    return isAboutThis && /(^|[\s'])next($|[\s'])/i.test(parameters.get('rel') ?? '');
  })?.target;
}
