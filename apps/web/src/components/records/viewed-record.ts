/** A record for the viewer, as JSON text. */
export interface ViewedRecord {
  record: string;
  /** How it was earlier. The differences are then marked. */
  before?: string;
  /** Its number, where that is not its place in the list. */
  number?: number;
}
