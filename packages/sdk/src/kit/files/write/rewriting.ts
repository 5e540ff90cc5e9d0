import { rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { chunksOf } from '@millrace/records/formats';
import { Fault } from '../../../index.ts';
import { ifAbsent } from '../file-fault.ts';
import type { FileSystem } from '../file-system.ts';
import { PARTIAL } from '../paths.ts';
import { syncFolder } from '../sync-folder.ts';
import { rangesAround } from './additions.ts';
import { endOf, type Range } from './announcement.ts';
import { OutputFile } from './output-file.ts';

export const REWRITE = `.rewrite${PARTIAL}`;

/** The local files in which a file is written, and written again if its start has to change. */
export const partialOf = (files: FileSystem, file: string): string => files.draftOf(file) + PARTIAL;
export const rewriteOf = (files: FileSystem, file: string): string => files.draftOf(file) + REWRITE;

const modeOf = async (files: FileSystem, file: string): Promise<number | undefined> =>
  (await stat(files.draftOf(file)).catch(ifAbsent))?.mode;

/** An empty file that is no more widely readable than the one it will replace. */
export async function createFor(files: FileSystem, target: string, file: string): Promise<OutputFile> {
  await rm(file, { force: true });
  const mode = await modeOf(files, target);
  const created = await OutputFile.open(file, mode === undefined ? undefined : mode | 0o600);
  await syncFolder(path.dirname(file));
  return created;
}

/** Puts a complete file in the target's place, durably. `check` has the last word. */
export async function install(
  files: FileSystem,
  file: OutputFile,
  target: string,
  { check, isNew }: { check?: () => Promise<void>; isNew?: boolean } = {},
): Promise<void> {
  const mode = await modeOf(files, target);
  if (mode !== undefined) await file.handle.chmod(mode);
  await file.handle.sync();
  await check?.();
  await files.finish(file.path, target, isNew);
}

/** Replaces a file that others may add to with the copy that `fill` makes of it, and closes it. */
export async function replaceWithCopy(
  files: FileSystem,
  file: OutputFile,
  fill: (copy: OutputFile) => Promise<void>,
): Promise<void> {
  const copy = await createFor(files, file.path, rewriteOf(files, file.path));
  try {
    await fill(copy);
    // Windows cannot rename onto a file that is open.
    await file.handle.close();
    const check = async (): Promise<void> => {
      if ((await stat(file.path)).size === file.length) return;
      const message = `${file.path} has to be rewritten, but another program keeps adding to it. Pause that program.`;
      throw new Fault('file_busy', message, { passing: true });
    };
    await install(files, copy, file.path, { check });
  } finally {
    await copy.handle.close();
  }
}

/** Takes ranges out of a file, durably, and closes it. Only what is not at its end calls for a copy. */
export async function removeRanges(files: FileSystem, file: OutputFile, ranges: Range[]): Promise<void> {
  const [only] = ranges;
  await file.refresh();
  if (only && ranges.length === 1 && endOf(only) === file.length) {
    await file.cutTo(only.at);
    await file.handle.datasync();
  } else if (only) {
    await replaceWithCopy(files, file, async (copy) => {
      for (const kept of rangesAround(ranges, file.length))
        for await (const bytes of chunksOf(file.source(kept))) await copy.add(bytes);
    });
  }
  await file.handle.close();
}
