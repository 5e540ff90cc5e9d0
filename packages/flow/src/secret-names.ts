const SECRET_NAME =
  /(password|passwd|passphrase|secret|token|(api|private|access|subscription|auth|functions).?key|auth|authorization|cookie)$/i;
const MORE_SECRET_NAMES =
  /(^|[^a-z])(pass|pwd|pw|passcode|jwt)$|(credentials?|assertion|(secret|app|application|client|consumer|account|licen[cs]e|master|signing).?key)$/i;
/** In a query or a header these sign the request. Elsewhere they are as likely to name data. */
const SIGNING_NAME = /^(x-)?key$|^appid$|(^|[^a-z])(sig|hmac)$|signature$/i;
const PAGING_NAME = /(page|next|continuation|cursor|sync|resumption).?token$/i;

/** Whether a header, query parameter or setting of this name holds a credential. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** The same for what a flow sends, where more names do. `mayBeSigning` holds in a request's query and headers. */
export function isCredentialParameter(name: string, mayBeSigning = true): boolean {
  if (PAGING_NAME.test(name)) return false;
  return isSecretName(name) || MORE_SECRET_NAMES.test(name) || (mayBeSigning && SIGNING_NAME.test(name));
}
