export type HttpErrorKind =
  /** Not an http or https URL, or a header that cannot be sent. */
  | 'invalid'
  /** A private address that the flow's author did not name. */
  | 'blocked'
  | 'dns'
  | 'tls'
  | 'timeout'
  | 'network'
  | 'too-large'
  | 'redirect-loop'
  /** The body cannot be decompressed. */
  | 'parse';

/** A request that got no whole answer. Its message gives the reason and leaves naming the URL to the caller. */
export class HttpError extends Error {
  override name = 'HttpError';
  attempts = 1;
  /** Whether the server may have received the request. */
  wasSent = false;

  constructor(
    readonly kind: HttpErrorKind,
    message: string,
  ) {
    super(message);
  }

  /** Whether trying again may help. */
  get isPassing(): boolean {
    return this.kind === 'network' || this.kind === 'timeout' || this.kind === 'dns';
  }
}

const NETWORK_REASONS: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was reset',
  EPIPE: 'the connection was reset',
  EHOSTUNREACH: 'the host cannot be reached',
  ENETUNREACH: 'the network cannot be reached',
  UND_ERR_SOCKET: 'the server closed the connection before its answer was whole',
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: 'the server closed the connection before its answer was whole',
};

export function classify(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  const { code = '', message, syscall, cause } = error as NodeJS.ErrnoException;
  if (cause instanceof Error) return classify(cause);
  if (syscall === 'getaddrinfo') return new HttpError('dns', `the host's name was not found (${code})`);
  if (code === 'UND_ERR_CONNECT_TIMEOUT') return new HttpError('timeout', 'connecting took too long');
  if (/TIMEOUT|ETIMEDOUT/.test(code)) return new HttpError('timeout', 'the server was silent for too long');
  if (/CERT|UNABLE_TO_|ERR_TLS|ERR_SSL/.test(code)) return new HttpError('tls', `TLS failed (${code})`);
  if (/^Z_|^ERR__ERROR|BROTLI/.test(code)) return new HttpError('parse', `the body cannot be decompressed: ${message}`);
  if (code === 'UND_ERR_HEADERS_OVERFLOW') return new HttpError('too-large', 'its headers are too large');
  if (/UND_ERR_(INVALID_ARG|NOT_SUPPORTED|REQ_)/.test(code)) return new HttpError('invalid', message);
  return new HttpError('network', NETWORK_REASONS[code] ?? (message || code));
}
