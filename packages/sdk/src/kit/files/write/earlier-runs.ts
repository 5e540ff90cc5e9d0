import { Fault, type StreamContext } from '../../../index.ts';
import { naming } from '../file-fault.ts';
import type { FileSystem } from '../file-system.ts';
import { type Additions, areIntact } from './additions.ts';
import { AppendingWriter } from './appending-writer.ts';
import { lockFile } from './file-lock.ts';
import { PROGRESS, type Progress } from './file-writer.ts';
import { outputAsBegun } from './output.ts';
import { OutputFile } from './output-file.ts';
import { ReplacingWriter } from './replacing-writer.ts';
import { removeRanges, replaceWithCopy } from './rewriting.ts';
import { COUNTER, type Counter, seriesOf } from './roll-names.ts';
import { RollingWriter } from './rolling-writer.ts';
import { isStartedOver, notePublished, stampOf, WRITTEN, type Written, writtenKey } from './written.ts';

// What other runs have left is settled before this one writes, whatever the path and mode have become since.

async function savedUnder<Saved>(prefix: string, { state }: StreamContext): Promise<Saved[]> {
  const saved: Saved[] = [];
  for await (const [, value] of state.entries(prefix)) saved.push(value as Saved);
  return saved;
}

/** Ends the writing of a file that another run had open. */
async function closeFile(files: FileSystem, progress: Progress, context: StreamContext): Promise<void> {
  const output = await outputAsBegun(files, progress.path, progress.spelling);
  if (progress.mode === 'append') {
    const writer = new AppendingWriter(output, context, progress);
    try {
      await writer.recover();
      return await writer.complete();
    } finally {
      await writer.close();
    }
  }
  const writer = new (progress.rolling ? RollingWriter : ReplacingWriter)(output, context, progress);
  if (writer instanceof RollingWriter && (await writer.reopen()) && writer.progress.isFinished)
    await notePublished(files, progress, context);
  else if (!progress.isFinished) await writer.discard();
  if (progress.rolling && !progress.announces) {
    const message = `An earlier release kept no list of the files that the unfinished run completed before ${progress.path}.`;
    context.warn('output_left', `${message} Remove them, or their records are there twice.`);
  }
  writer.forget();
}

/** Whether the file has something of the run's, or is as the run found it, or has changed beyond telling. */
async function stateOf(
  files: FileSystem,
  { path: file, added, stamp }: Written,
): Promise<'own' | 'clean' | 'gone' | 'changed'> {
  const now = await stampOf(files, file);
  if (now === undefined) return 'gone';
  if (!added) return now === stamp ? 'own' : 'changed';
  return OutputFile.using(file, async (open) => {
    if (await areIntact(open, added)) return 'own';
    return open.length === 0 || (open.length === added.start && !added.isShared) ? 'clean' : 'changed';
  });
}

async function removeAdditions(files: FileSystem, { path: file, spelling }: Written, added: Additions): Promise<void> {
  const { format, options } = await outputAsBegun(files, file, spelling);
  const { start, end, spans, isShared, isNew, isWidened, layoutBefore } = added;
  await OutputFile.using(file, async (open) => {
    // Others' rows may need the header, and the columns, that the run has written.
    if (isShared || open.length !== end) return removeRanges(files, open, spans);
    if (isNew) return files.remove(file);
    if (!isWidened || layoutBefore === undefined)
      return removeRanges(files, open, [{ at: start, length: end - start }]);
    await replaceWithCopy(files, open, async (copy) => {
      const earlier = open.source({ at: 0, length: start });
      for await (const bytes of format.rewriting?.rewrite(earlier, layoutBefore, options) ?? []) await copy.add(bytes);
    });
  });
}

async function takeBack(files: FileSystem, written: Written, context: StreamContext): Promise<void> {
  const { path: file, added } = written;
  const unlock = added && (await lockFile(file, context));
  try {
    if ((await stateOf(files, written)) !== 'own') return;
    await (added ? removeAdditions(files, written, added) : files.remove(file));
  } finally {
    await unlock?.();
  }
}

/** Throws unless all can be taken back, and gives the files that are gone. */
async function check(files: FileSystem, written: Written[], context: StreamContext): Promise<Set<string>> {
  const gone = new Set<string>();
  for (const it of written) {
    const state = await naming('write', it.path, () => stateOf(files, it));
    if (state === 'gone' && (it.added?.spans.length !== 0 || it.added.isUntracked)) gone.add(it.path);
    if (state !== 'changed') continue;
    const why = `Cannot start over: ${it.path} has records of the unfinished run, and they can no longer be told from others'`;
    const advice = 'Move the file away and run again. A new one is then written, with every record of this run.';
    throw new Fault('cannot_take_back', `${why}, so they would be there twice. ${advice}`);
  }
  const [first] = gone;
  if (first !== undefined) {
    const where = gone.size > 1 ? `${first} and ${gone.size - 1} more` : first;
    context.warn(
      'output_gone',
      `The unfinished run wrote to ${where}, since moved or removed. Those records are written again.`,
    );
  }
  return gone;
}

/** The numbers of the files that are taken back are given again, but not that of a file that someone may have taken. */
async function rewindCounter(files: string[], { state }: StreamContext): Promise<void> {
  const counter = (await state.get(COUNTER)) as Counter | undefined;
  if (!counter) return;
  const numbers = new Set(files.map(seriesOf).map((it) => it?.series === counter.series && it.number));
  let { last } = counter;
  while (numbers.has(last)) last--;
  state.set(COUNTER, { ...counter, last });
}

/** Takes back what the runs that this one starts over have written, and forgets what the others have. */
export async function settleEarlierRuns(files: FileSystem, context: StreamContext): Promise<void> {
  const { state, run, isReopened, leftUnfinished = [] } = context;
  const open = (await savedUnder<Progress>(PROGRESS, context)).filter(
    (it) => it.run !== run && (it.mode === 'append' || isStartedOver(it.run, context)),
  );
  for (const progress of open) await naming('write', progress.path, () => closeFile(files, progress, context));
  const all = await savedUnder<Written>(WRITTEN, context);
  const undone = all.filter((it) => isStartedOver(it.run, context)).sort((a, b) => b.run - a.run);
  const unchecked = undone.filter((it) => !it.isBeingTakenBack);
  const gone = await check(files, unchecked, context);
  const freed = [...open, ...unchecked].map((it) => it.path).filter((file) => !gone.has(file));
  if (freed.length > 0) await rewindCounter(freed, context);
  for (const it of unchecked) state.set(writtenKey(it), { ...it, isBeingTakenBack: true });
  if (unchecked.length > 0) await context.commitState();
  for (const it of undone) await naming('write', it.path, () => takeBack(files, it, context));
  const standing = all.filter((it) => it.run < run && !isReopened && !leftUnfinished.includes(it.run));
  for (const it of [...undone, ...standing]) state.delete(writtenKey(it));
  if (undone.length + open.length > 0) await context.commitState();
}
