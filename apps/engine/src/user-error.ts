import type { Problem } from '@millrace/flow';

/** How a refusal is told: the API's status and the command line's exit code follow from it. */
export type Refusal = 'invalid' | 'not_found' | 'conflict' | 'failed';

/** Something that the user can mend. Its message is shown as it is, with no stack. */
export class UserError extends Error {
  override name = 'UserError';

  constructor(
    readonly refusal: Refusal,
    readonly code: string,
    message: string,
    readonly problems?: Problem[],
  ) {
    super(message);
  }
}
