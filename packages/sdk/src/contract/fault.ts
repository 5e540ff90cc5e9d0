/**
 * A reason why a processor cannot work at all, whatever the record: its batch stays where it is.
 * A passing fault, such as a server that is down, is retried with back-off. Any other needs a person.
 */
export class Fault extends Error {
  override name = 'Fault';
  readonly passing: boolean;

  constructor(
    readonly code: string,
    message: string,
    { passing = false, cause }: { passing?: boolean; cause?: unknown } = {},
  ) {
    super(message, { cause });
    this.passing = passing;
  }
}
