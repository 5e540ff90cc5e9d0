/** It ends at the last `@`, since people paste passwords that hold `@`, `/` or `#` unescaped. A port is no password. */
const USER_PASSWORD = /^(\s*[a-z][a-z0-9+.-]{0,30}:\/\/[^:/?\s]*:)(?!\d{1,5}[/?,])(.+)(?=@)/is;
const OPTION_PASSWORD = /([?&](?:\w{0,40}(?:password|secret|api[_-]?key|access_token)|token)=)(?!\$\{)([^&]+)/gi;

/** Replaces each password in a URI. Other text comes back unchanged. */
export function replaceUriPasswords(text: string, replace: (password: string) => string): string {
  if (!/^\s*[a-z][a-z0-9+.-]{0,30}:\/\//i.test(text)) return text;
  const swap = (_all: string, before: string, password: string): string => before + replace(password);
  return text.replace(USER_PASSWORD, swap).replace(OPTION_PASSWORD, swap);
}

export function uriPasswords(text: string): string[] {
  const passwords: string[] = [];
  replaceUriPasswords(text, (password) => String(passwords.push(password)));
  return passwords;
}

/** Whether this place in a URI is part of its user name or password. */
export function isInCredentials(text: string, offset: number): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\/[^/@]*$/i.test(text.slice(0, offset)) && /^[^/]*@/.test(text.slice(offset));
}

/** Escapes what would end a password early, and leaves alone what is escaped already. */
export function escapeCredential(text: string): string {
  return text.replace(/[:/?#[\]@\s]|%(?![0-9a-f]{2})/gi, encodeURIComponent);
}
