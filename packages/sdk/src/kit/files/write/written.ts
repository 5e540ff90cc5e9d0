import type { StreamContext } from '../../../index.ts';
import { editionOf, type FileSystem } from '../file-system.ts';
import type { Additions } from './additions.ts';
import type { Progress } from './file-writer.ts';

/** The start of the state's key for each file that a run has finished with. */
export const WRITTEN = 'written:';

/** What a run has done to a file that it no longer writes. It is kept until a later run takes it back or lets it stand. */
export type Written = Pick<Progress, 'run' | 'path' | 'spelling'> & {
  /** For a file that was appended to. */
  added?: Additions | undefined;
  /** For a rolled file: its size and time when it got its name. */
  stamp?: string | undefined;
  /** Taking it back was checked and begun, so a file that no longer fits is done with. */
  isBeingTakenBack?: boolean;
};

export const writtenKey = ({ run, path }: Pick<Written, 'run' | 'path'>): string => `${WRITTEN}${run}:${path}`;

export const isStartedOver = (run: number, { startedOver = [] }: StreamContext): boolean =>
  startedOver.some(({ number }) => number === run);

export async function stampOf(files: FileSystem, file: string): Promise<string | undefined> {
  const info = await files.stat(file);
  return info && `${info.size} ${editionOf(info)}`;
}

/** An endless run is never started over, and its notes would pile up. */
export function noteWritten({ run, path, spelling, added }: Progress, context: StreamContext, stamp?: string): void {
  const written: Written = { run, path, spelling, added, stamp };
  if (!context.isEndless) context.state.set(writtenKey(written), written);
}

export async function notePublished(files: FileSystem, progress: Progress, context: StreamContext): Promise<void> {
  noteWritten(progress, context, await stampOf(files, progress.path));
}
