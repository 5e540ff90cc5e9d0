import { RecordError } from '@millrace/records';
import type { Attributes } from '@millrace/sdk/kit/http/received';

/** A request that came to nothing. */
export class FetchFailure extends RecordError {
  /** Given if the server may be down, or overloaded. */
  outage?: { retryAfterMs: number; isUnreachable: boolean };

  constructor(
    code: string,
    message: string,
    readonly attributes: Attributes,
    /** Asking again, after a person has seen to the cause, could work and would do no harm. */
    readonly mayAskAgain: boolean,
  ) {
    super(code, message);
  }
}
