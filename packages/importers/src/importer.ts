import type { Catalogue, Flow, ImportReport } from '@millrace/flow';

export const MAX_IMPORT_BYTES = 64 * 2 ** 20;

export interface Imported {
  /** It holds no password, and every processor has a position. */
  flow: Flow;
  report: ImportReport;
}

/** Why a file cannot be imported at all. */
export class ImportRefusal extends Error {
  override name = 'ImportRefusal';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export interface Importer {
  /** Whether the text is meant for this importer. It may still be cut off or otherwise broken. */
  recognises(text: string): boolean;
  /** Throws an ImportRefusal. `name` is for a flow that has none of its own. */
  convert(text: string, catalogue: Catalogue, name: string): Imported;
}
