import type { Context } from '../../../index.ts';
import type { FileSystem } from '../file-system.ts';

/** All that is known of an upload under way. It is on disk before anything is sent. */
export interface Upload {
  file: string;
  /** Tells what this upload has made from anything else at the server. */
  token: string;
  /** It must not take the place of a file. */
  isNew: boolean;
  /** The server's own note of how far it has come. */
  step?: string;
}

export type NoteStep = (step: string) => Promise<void>;

export type ServerContext = Pick<Context, 'resolvePath'> & Partial<Pick<Context, 'signal'>>;

/** What a kind of server supplies. Its errors are Faults, and the codes of those that concern every file start with `remote_`. */
export interface Server extends Pick<FileSystem, 'stat' | 'list' | 'open' | 'remove' | 'move'> {
  /** Makes a local file appear whole. */
  upload(draft: string, upload: Upload, note: NoteStep): Promise<void>;
  /** Removes what an interrupted upload has left, even after a stop, and answers whether the file had appeared. */
  settle(upload: Upload, note: NoteStep): Promise<boolean>;
  close(): void;
}
