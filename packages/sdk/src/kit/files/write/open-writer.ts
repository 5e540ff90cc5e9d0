import type { Payload, StreamContext, StreamWriter } from '../../../index.ts';
import { naming } from '../file-fault.ts';
import type { FileSystem } from '../file-system.ts';
import { formatFor } from '../format-settings.ts';
import { isStreamPath, targetOf } from '../paths.ts';
import { AppendedFiles } from './appended-files.ts';
import { settleEarlierRuns } from './earlier-runs.ts';
import type { FileSet, Part } from './file-set.ts';
import type { FileWriter } from './file-writer.ts';
import { notAFile, outputAt, realTarget } from './output.ts';
import { ReplacedFiles } from './replaced-files.ts';
import { RolledFiles } from './rolled-files.ts';
import { openStreamWriter } from './stream-writer.ts';
import type { WriteConfig } from './write-settings.ts';

/** A payload's detail: the parts that its bytes are made of. */
export type Contents = { path: string; length: number; detail: unknown }[];

function partsOf({ bytes, detail }: Payload, files: FileSystem): Part[] {
  let end = 0;
  return (detail as Contents).map(({ path, length, detail }) => {
    end += length;
    return { path: files.resolve(path), bytes: bytes.subarray(end - length, end), detail };
  });
}

function fileSetFor(
  files: FileSystem,
  config: WriteConfig,
  context: StreamContext,
  fixed: string | undefined,
): FileSet<FileWriter> {
  const { mode, rollRecords: records, rollSize: size, rollEvery: every } = config;
  if (mode === 'roll') return new RolledFiles(files, config, context, fixed, { records, size, every });
  return new (mode === 'append' ? AppendedFiles : ReplacedFiles)(files, config, context, fixed);
}

async function openFiles(
  files: FileSystem,
  config: WriteConfig,
  context: StreamContext,
  fixed: string | undefined,
): Promise<StreamWriter> {
  if (/[\\/]$/.test(config.path.source)) throw notAFile(fixed ?? config.path.source);
  if (fixed !== undefined) formatFor(await realTarget(files, fixed), config.format, false);
  const set = fileSetFor(files, config, context, fixed);
  try {
    await set.recover();
  } catch (error) {
    await set.close();
    throw error;
  }
  // Writing may commit, so all of a batch is written at once. The engine frees a payload that it has handed over.
  const held: Part[] = [];
  return {
    async write(payload, hasMore) {
      if (hasMore) held.push(...partsOf({ ...payload, bytes: Buffer.from(payload.bytes) }, files));
      else await set.write([...held.splice(0), ...partsOf(payload, files)]);
    },
    sync: () => set.sync(),
    onTimer: () => set.onTimer(),
    onRunEnd: (end) => set.onRunEnd(end),
    close: () => set.close(),
  };
}

async function openStream(
  files: FileSystem,
  config: WriteConfig,
  context: StreamContext,
  target: string,
): Promise<StreamWriter> {
  const writer = openStreamWriter(await outputAt(files, target, { ...config, mode: 'replace' }, true), context);
  return {
    async write(payload) {
      for (const part of partsOf(payload, files)) await writer.write(part);
    },
    sync: () => writer.sync(),
    onRunEnd: (end) => writer.onRunEnd?.(end),
    close: () => writer.close?.(),
  };
}

/** The writer of a sink that puts records into files. */
export async function openWriter(
  files: FileSystem,
  config: WriteConfig,
  context: StreamContext,
): Promise<StreamWriter> {
  const { constant, source } = config.path;
  const fixed = constant === undefined ? undefined : targetOf(constant, files);
  const named = <Result>(work: () => Result): Promise<Awaited<Result>> => naming('write', fixed ?? source, work);
  const isStream = fixed !== undefined && isStreamPath(fixed);
  const writer = await named(async () => {
    await files.recover();
    await settleEarlierRuns(files, context);
    return isStream ? openStream(files, config, context, fixed) : openFiles(files, config, context, fixed);
  }).catch((error) => files.close().then(() => Promise.reject(error)));
  return {
    write: (payload, hasMore) => named(() => writer.write(payload, hasMore)),
    sync: () => named(() => writer.sync()),
    onTimer: () => named(() => writer.onTimer?.()),
    onRunEnd: (end) => named(() => writer.onRunEnd?.(end)),
    close: () => Promise.resolve(writer.close?.()).finally(() => files.close()),
  };
}
