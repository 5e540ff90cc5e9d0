import { isCredentialParameter } from './secret-names.ts';

const SCHEME = /^\s*[a-z][a-z0-9+.:-]{0,30}:\/\//i;
/** After the host, these have a path that may hold an `@`. A database's URI has only a name there. */
const WITH_PATHS = /^\s*(https?|wss?|s?ftps?|s3|file):/i;
const PORT = /^(\d{1,5}|[#$]\{[^}]*\})([/?,]|$)/;
const OPTION = /([?&;])([\w.-]{1,60})=([^&]+)/g;

/** Where a URI's password ends in `rest`, which follows the user's name and a colon. -1 if it has none. */
function passwordEnd(rest: string, hasPaths: boolean, isAddress: boolean): number {
  // At the last `@`, since people paste passwords that hold `@`, `/` or `#` unescaped.
  const [beforeOptions = ''] = rest.split(hasPaths ? /[/?]/ : /\?[\w.]+=/, 1);
  if (beforeOptions.includes('@')) return beforeOptions.lastIndexOf('@');
  if (PORT.test(rest)) return -1;
  // An address that was typed only this far has no `@` yet.
  return isAddress && !/[@/]/.test(rest) && rest !== '' ? rest.length : rest.lastIndexOf('@');
}

/**
 * Replaces each password in a URI, and tells which option holds it if one does. Other text comes back unchanged, unless
 * it `isAddress`: it stands where a URI goes, so its scheme may be missing or mistyped.
 */
export function replaceUriPasswords(
  text: string,
  replace: (password: string, option?: string) => string,
  isAddress = false,
): string {
  const scheme = SCHEME.exec(text)?.[0];
  if (scheme === undefined && !isAddress) return text;
  const swap = (password: string, option?: string): string =>
    password === '' || /^\$\{.*\}$/s.test(password) ? password : replace(password, option);
  const user = scheme ? /^(?:[#$]\{[^}]*\}|[^:/?[\s])*:/ : /^(?![#$]\{)(?:[^@]*?\/\/)?[^:/?\s]*:/;
  const [name] = user.exec(text.slice(scheme?.length)) ?? [];
  const start = (scheme?.length ?? 0) + (name?.length ?? 0);
  const rest = text.slice(start);
  const end = name ? passwordEnd(rest, WITH_PATHS.test(text), isAddress && scheme !== undefined) : -1;
  const cut = Math.max(end, 0);
  const options = (end < 0 ? text : rest.slice(cut)).replace(OPTION, (all, before, option, value) =>
    isCredentialParameter(option, isAddress) ? `${before}${option}=${swap(value, option)}` : all,
  );
  return end < 0 ? options : text.slice(0, start) + swap(rest.slice(0, cut)) + options;
}

export function uriPasswords(text: string, isAddress = false): string[] {
  const passwords: string[] = [];
  replaceUriPasswords(text, (password) => String(passwords.push(password)), isAddress);
  return passwords;
}

/**
 * What may be shown of a secret that is a whole URI: the server and the database. Undefined unless it has a password,
 * as then it is not known which part is the secret one. So are a web address's path and any options.
 */
export function addressOf(secret: string): string | undefined {
  const [, server, path] =
    /^([^@]*:\*\*\*@[^/?#]*)([^?#]*)/.exec(replaceUriPasswords(secret.trim(), () => '***')) ?? [];
  if (server === undefined || uriPasswords(secret).length === 0) return undefined;
  return WITH_PATHS.test(server) ? server : server + path;
}

/** Whether this place in a URI is part of its user name or password. */
export function isInCredentials(text: string, offset: number): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\/[^/@]*$/i.test(text.slice(0, offset)) && /^[^/]*@/.test(text.slice(offset));
}

/** Escapes what would end a password early, and leaves alone what is escaped already. */
export function escapeCredential(text: string): string {
  return text.replace(/[:/?#[\]@\s]|%(?![0-9a-f]{2})/gi, encodeURIComponent);
}
