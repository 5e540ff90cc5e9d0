import { Fault } from '@millrace/sdk';
import type { Address } from './address.ts';
import type { Dialect, Trouble } from './dialect.ts';

const ROW_REFUSED = 'sql_row_refused';
const TLS_TROUBLE = /CERT|SSL|TLS|UNABLE_TO_VERIFY/;

const FINDINGS: Record<Trouble, [code: string, what: string, advice?: string]> = {
  row: [ROW_REFUSED, 'refused the row'],
  statement: ['sql_refused', 'refused the statement'],
  busy: ['sql_busy', 'cannot do this now'],
  unreachable: ['sql_unreachable', 'cannot be reached'],
  signIn: ['sql_sign_in_refused', 'refused the sign-in', 'Check the user and password, and whether it demands TLS.'],
  notAllowed: ['sql_not_allowed', 'does not allow this'],
  noDatabase: ['sql_no_database', 'cannot be opened', 'Check the URI.'],
};

/** A constraint, a type or a trigger refused the values of a row. The same statement may work for other rows. */
export const isRefusal = (error: unknown): error is Fault => error instanceof Fault && error.code === ROW_REFUSED;

/** Whether the connection is of no more use. */
export const isCutOff = (error: unknown): boolean => error instanceof Fault && error.code === FINDINGS.unreachable[0];

/** A driver's error as a Fault, and any other as it is. `wasReached` says that the host's name was right before. */
export function toFault(given: unknown, dialect: Dialect, { label }: Address, wasReached: boolean): unknown {
  const error: NodeJS.ErrnoException & { detail?: string } = given instanceof AggregateError ? given.errors[0] : given;
  if (!(error instanceof Error) || error instanceof Fault) return given;
  const reason = [error.message, error.detail].flatMap((it) => it?.replace(/\.$/, '') ?? []).join('. ');
  if (TLS_TROUBLE.test(String(error.code)) || /^(The )?server does not support (SSL|secure)/i.test(reason)) {
    const advice = 'Check the CA file, the client certificate and its key, and the host name.';
    return new Fault('sql_tls_failed', `TLS with ${label} failed: ${reason}. ${advice}`);
  }
  if (error.syscall === 'getaddrinfo') {
    const message = `${label} was not found (${error.code}). Check the spelling of the host name.`;
    return new Fault('sql_unknown_host', message, { passing: wasReached || error.code === 'EAI_AGAIN' });
  }
  const trouble = error.syscall || error.code === 'ECONNRESET' ? 'unreachable' : dialect.troubleOf(error);
  if (!trouble) return given;
  const [code, what, advice = ''] = FINDINGS[trouble];
  const passing = trouble === 'busy' || trouble === 'unreachable';
  return new Fault(code, `${label} ${what}: ${reason}. ${advice}`.trim(), { passing, cause: error });
}
