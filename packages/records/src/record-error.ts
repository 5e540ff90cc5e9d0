/** A reason why one record cannot be handled. It fails that record and no other. */
export class RecordError extends Error {
  override name = 'RecordError';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}
