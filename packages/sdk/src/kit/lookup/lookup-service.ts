import type { Value } from '@millrace/records';
import type { ServiceInstance } from '../../contract/definition.ts';

/** The kind of service that lookups need. */
export const LOOKUP = 'lookup';

export interface Match {
  /** The result as JSON text on one line, so that a cached one is never encoded again. */
  json: string;
  /** The key has further matches. */
  several: boolean;
}

/** One part of the key, for each record of a batch. */
export type KeyColumn = readonly (Value | undefined)[];

/** For each record, its match or null. A key that is absent, null, a list or an object matches nothing. */
export type Lookup = (columns: readonly KeyColumn[]) => Promise<(Match | null)[]>;

export interface LookupService extends ServiceInstance {
  /** Prepares lookups by these stored fields, one for each column. Throws a Fault if it cannot look up by them. */
  by(fields: readonly string[]): Lookup;
}
