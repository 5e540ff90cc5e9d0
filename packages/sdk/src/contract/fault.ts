import type { Remedy } from '@millrace/flow/api';

/**
 * A reason why a processor cannot work at all, whatever the record: its batch stays where it is.
 * A passing fault, such as a server that is down, is retried with back-off. Any other needs a person.
 */
export class Fault extends Error {
  override name = 'Fault';
  readonly passing: boolean;
  /** The editor offers it with a button. */
  readonly remedy: Remedy | undefined;

  constructor(
    readonly code: string,
    message: string,
    { passing = false, cause, remedy }: { passing?: boolean; cause?: unknown; remedy?: Remedy } = {},
  ) {
    super(message, { cause });
    this.passing = passing;
    this.remedy = remedy;
  }
}
