import { RecordError } from '@millrace/records';
import {
  MongoClientClosedError,
  MongoError,
  MongoNetworkError,
  MongoServerClosedError,
  MongoServerError,
  MongoServerSelectionError,
  MongoTopologyClosedError,
  MongoWriteConcernError,
} from 'mongodb';
import { Fault } from '../../index.ts';

/** What a message may say of a server. */
export interface Peer {
  hosts: string;
  secrets: string[];
  /** It has answered before, so its name and our certificates were right. */
  reached: boolean;
}

export const UNAUTHORIZED = 13;
export const DUPLICATE_KEY = 11000;
const SIGN_IN_REFUSED = new Set([11, 18, 8000]);
/** Server errors that say "not now": elections, shutdowns, time-outs, lost cursors, conflicts, moved shards and overload. */
const PASSING_CODES = new Set([
  6, 7, 24, 43, 50, 63, 64, 89, 91, 112, 133, 134, 150, 175, 187, 189, 202, 234, 237, 262, 365, 462, 9001, 10107, 11600,
  11601, 11602, 13388, 13435, 13436, 14031, 16500,
]);
const PASSING_LABELS = ['RetryableError', 'RetryableWriteError', 'ResumableChangeStreamError'];
/** Writing to a socket that has just ended fails with no system call, and the driver passes that on unwrapped. */
const SOCKET_GONE = /^(EPIPE|ECONNRESET|ERR_SOCKET_CLOSED|ERR_STREAM_DESTROYED|ERR_STREAM_WRITE_AFTER_END)$/;
const TLS_TROUBLE = /CERT|SSL|TLS|UNABLE_TO_VERIFY/;

export function isPassingCode(code: unknown): boolean {
  return PASSING_CODES.has(code as number);
}

/** The error that started it: the driver wraps a socket's error in several of its own. */
function rootOf(error: Error): NodeJS.ErrnoException {
  const servers = error instanceof MongoServerSelectionError ? [...(error.reason?.servers.values() ?? [])] : [];
  const inner =
    error instanceof AggregateError ? error.errors[0] : (servers.find((it) => it.error)?.error ?? error.cause);
  return inner instanceof Error ? rootOf(inner) : error;
}

type Finding = [code: string, message: string, passing?: boolean];

function serverFinding(error: MongoServerError, { hosts }: Peer): Finding {
  if (SIGN_IN_REFUSED.has(error.code as number) && /auth|user/i.test(error.message)) {
    const advice =
      'Check the user and password, and that authSource in the URI names the database that holds the user.';
    return ['mongo_sign_in_refused', `MongoDB at ${hosts} refused the sign-in: authentication failed. ${advice}`];
  }
  if (error.code === UNAUTHORIZED) {
    // The rest of the server's message repeats the command, with its data.
    const reason = error.message.replace(/(to execute command \{ \w+: "[^"]*").*/s, '$1 }');
    const advice = /requires authentication/.test(reason) ? 'Give a user and password.' : 'Give the user that right.';
    return ['mongo_not_allowed', `MongoDB at ${hosts} does not allow this: ${reason}. ${advice}`];
  }
  const isLabelled = PASSING_LABELS.some((label) => error.hasErrorLabel(label));
  if (isPassingCode(error.code) || error instanceof MongoWriteConcernError || isLabelled) {
    const isUnsatisfiable = error.code === 79 || error.code === 100;
    if (!isUnsatisfiable) return ['mongo_busy', `MongoDB at ${hosts} cannot do this now: ${error.message}`, true];
  }
  return ['mongo_refused', `MongoDB at ${hosts} refused the request: ${error.message}`];
}

function networkFinding(root: NodeJS.ErrnoException, { hosts, reached }: Peer): Finding {
  const code = String(root.code);
  if (/^(ENOTFOUND|EAI_AGAIN|ENODATA|ESERVFAIL)$/.test(code) || root.syscall?.startsWith('query')) {
    return ['mongo_unknown_host', `The host name in ${hosts} was not found (${code}). Check its spelling.`, reached];
  }
  if (TLS_TROUBLE.test(code)) {
    const reason = (root as { reason?: string }).reason ?? root.message;
    const advice = 'Check the CA file, the client certificate and its key, and the host name.';
    return ['mongo_tls_failed', `TLS with MongoDB at ${hosts} failed: ${reason} (${code}). ${advice}`];
  }
  return ['mongo_unreachable', `MongoDB at ${hosts} cannot be reached: ${root.message}.`, true];
}

/** The other side took the connection and then ended it without a word. */
export function isHangUp(error: unknown): boolean {
  const root = error instanceof Error && rootOf(error);
  return root && /^(ECONNRESET|EPIPE)$|closed$/.test(root.code ?? root.message);
}

const CUT_OFF = [
  MongoNetworkError,
  MongoServerSelectionError,
  MongoClientClosedError,
  MongoServerClosedError,
  MongoTopologyClosedError,
];

function findingOf(error: Error, peer: Peer): Finding | undefined {
  const root = rootOf(error);
  if (error instanceof MongoServerError) return serverFinding(error, peer);
  const isOfSocket = root.syscall || [SOCKET_GONE, TLS_TROUBLE].some((codes) => codes.test(String(root.code)));
  if (isOfSocket || CUT_OFF.some((kind) => error instanceof kind)) return networkFinding(root, peer);
  // From `waitQueueTimeoutMS` in the URI. The driver does not export its class.
  if (error.name === 'MongoWaitQueueTimeoutError') {
    return ['mongo_busy', `MongoDB at ${peer.hosts} has no free connection: ${error.message}`, true];
  }
  if (error instanceof MongoError) return ['mongo_failed', `MongoDB at ${peer.hosts} cannot be used: ${error.message}`];
  return error instanceof RecordError ? [error.code, error.message] : undefined;
}

export function redact(message: string, secrets: string[]): string {
  return secrets.reduce((text, secret) => text.replaceAll(secret, '***'), message);
}

/** The driver's error as a Fault. Any other error is returned as it is. */
export function toFault(error: unknown, peer: Peer): unknown {
  const finding = error instanceof Error && findingOf(error, peer);
  if (!finding) return error;
  const [code, message, passing] = finding;
  return new Fault(code, redact(message, peer.secrets), { passing });
}
