import type { Fragment, MemberPage, StreamSummary } from '@millrace/flow/api';
import type { Quad } from '@millrace/records/rdf-terms';
import { Capability, type Context } from '@millrace/sdk';

export interface StreamPage {
  quads: Quad[];
  isImmutable: boolean;
}

/** Reads stored event streams, which are named by their IRIs. It throws Faults. */
export interface StreamStore {
  list(): Promise<StreamSummary[]>;
  /** Those that a fragment links to, or with no parent the root. */
  fragments(
    stream: string,
    parent: string | undefined,
    offset: number,
    limit: number,
  ): Promise<{ fragments: Fragment[]; total: number }>;
  members(stream: string, fragment: string, offset: number, limit: number): Promise<MemberPage>;
  /** The document at `address/id`, or with no id the one at the stream's own address. */
  page(stream: string, address: string, id?: string): Promise<StreamPage | undefined>;
  close(): Promise<void>;
}

export interface StreamsDeclaration {
  /** The streams that anyone may read, by the names in their addresses. */
  published: Record<string, string>;
  open(context: Context): Promise<StreamStore>;
}

export const EVENT_STREAMS = new Capability<StreamsDeclaration>('eventStreams');
