export interface UrlOptions {
  /** Names of parameters to leave out. A final `*` stands for anything. */
  stripParameters: string[];
  sortQuery: boolean;
}

const UNRESERVED = /[\w.~-]/;

/** Decodes what needs no escape, and spells all other escapes in capitals. */
function normaliseEscapes(text: string): string {
  if (!text.includes('%')) return text;
  // A stray percent sign is escaped itself, or it could form an escape with what is decoded after it.
  return text.replace(/%([\da-f]{2})?/gi, (escaped, hex?: string) => {
    if (!hex) return '%25';
    const character = String.fromCharCode(Number.parseInt(hex, 16));
    return UNRESERVED.test(character) ? character : escaped.toUpperCase();
  });
}

/** Gives each web address its one spelling, or undefined for what is not one. */
export type Normaliser = (reference: string, base?: string) => string | undefined;

export function normaliser({ stripParameters, sortQuery }: UrlOptions): Normaliser {
  const unwanted = stripParameters.map((name) => name.toLowerCase());
  const nameOf = (parameter: string): string => parameter.split('=', 1)[0] as string;
  const isWanted = (parameter: string): boolean => {
    const name = nameOf(parameter).toLowerCase();
    return !unwanted.some((other) => (other.endsWith('*') ? name.startsWith(other.slice(0, -1)) : name === other));
  };
  const byName = (a: string, b: string): number => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b));

  const normalise: Normaliser = (reference, base) => {
    const url = URL.parse(reference, base);
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:') return undefined;
    const { protocol, host, pathname, search } = url;
    let path = normaliseEscapes(pathname);
    if (path.includes(';')) path = path.replace(/;([^;/]*)/g, (whole, part: string) => (isWanted(part) ? whole : ''));
    const parameters = search ? normaliseEscapes(search.slice(1)).split('&').filter(isWanted) : [];
    const query = (sortQuery ? parameters.sort(byName) : parameters).join('&');
    const id = `${protocol}//${host}${path}${query && `?${query}`}`;
    // Taking out a path's parameter may leave a dot segment.
    return path !== pathname && /\/\.\.?(\/|$)/.test(path) ? normalise(id) : id;
  };
  return normalise;
}
