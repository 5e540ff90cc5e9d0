import type { Problem } from '@millrace/flow';
import type { ApiErrorBody } from '@millrace/flow/api';
import { Fault } from '@millrace/sdk';
import { type Refusal, UserError } from '../user-error.ts';

const STATUS: Record<Refusal, number> = { invalid: 422, not_found: 404, conflict: 409, failed: 500 };

/** A refusal of the request itself, before the engine has seen it. */
export class HttpError extends Error {
  override name = 'HttpError';

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly problems?: Problem[],
  ) {
    super(message);
  }
}

/** Undefined for an error that nobody foresaw. */
export function answerTo(error: unknown): { status: number; body: ApiErrorBody } | undefined {
  if (error instanceof HttpError || error instanceof UserError) {
    const { code, message, problems } = error;
    return {
      status: error instanceof HttpError ? error.status : STATUS[error.refusal],
      body: { code, message, problems },
    };
  }
  if (error instanceof Fault) return { status: 422, body: { code: error.code, message: error.message } };
  // Express marks what it refuses, such as a body that is too long or a malformed path, with a status.
  const { status = 500, limit, message } = error as Error & { status?: number; limit?: number };
  if (status === 413)
    return { status, body: { code: 'too_large', message: `This request may hold at most ${limit} bytes.` } };
  return status < 500 ? { status, body: { code: 'invalid_request', message } } : undefined;
}
