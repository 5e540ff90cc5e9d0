import { type Cursor, type FormatName, loadFormat, type Piece, START } from '@millrace/records/formats';
import { type Chunk, Fault, type SourceContext } from '../../../index.ts';
import type { Change } from '../../changes/changes.ts';
import type { Types } from '../../values/field-types.ts';
import { fileFault } from '../file-fault.ts';
import { targetOf } from '../paths.ts';
import { bundled } from './bundles.ts';
import { canFollow, type Part } from './follow.ts';
import { type Input, listArrivals, listInputs } from './inputs.ts';
import { openInput } from './open-input.ts';
import { checkResumable, displayName, type Mark, markOf, type ReadPosition, statsOf } from './read-position.ts';
import type { ReadConfig } from './read-settings.ts';

/** What `decode` is told of a chunk. */
export interface Detail extends Omit<Piece, 'bytes'> {
  file: string;
  format: FormatName;
  change?: Change;
}

async function* readInput(
  input: Input,
  from: Cursor,
  config: ReadConfig,
  context: SourceContext,
  part?: Part,
): AsyncIterable<Omit<Chunk, 'position'> & { cursor: Cursor }> {
  const format = await loadFormat(input.format);
  const name = displayName(input.path);
  const { source, check, close } = await openInput(input, from.offset, config.encoding, context.signal, part?.size);
  source.isGrowing = part?.isGrowing;
  const options = Object.assign({ origin: input.path }, config);
  let isEmpty = from === START && !(part && canFollow(input));
  try {
    for await (const { bytes, line, detail, next, warning } of format.read(source, from, options)) {
      if (warning) context.warn(warning.code, `${name}: ${warning.message}`);
      isEmpty = false;
      yield { bytes, detail: { line, detail, file: input.path, format: input.format } satisfies Detail, cursor: next };
    }
    await check?.();
  } catch (error) {
    // What looks like damage may be the seam between old and new content.
    await check?.();
    throw error;
  } finally {
    await close();
  }
  if (isEmpty) context.warn('no_records', `There are no records in ${name}.`);
}

/**
 * Converting looks at a table's header, at names with dots, and at decimal commas in the values nearby. Small files
 * for which this gives the same text are converted together as they would be alone.
 */
function conversionContextOf({ bytes, detail }: Chunk, types: Types): string | undefined {
  const { format, detail: table } = detail as Detail;
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
  if (format === 'csv' || format === 'tsv') {
    const { names, delimiter } = table as { names: string[]; delimiter: string };
    const mayHaveCommas = delimiter !== ';' && (delimiter === ',' ? /\d,\d+[ \t]*"/ : /\d,\d/).test(text);
    return mayHaveCommas ? undefined : JSON.stringify([names, delimiter]);
  }
  const hasPaths = types !== 'infer' && types.some((field) => field.name !== field.path[0]);
  return hasPaths || !['json', 'jsonl', 'xml'].includes(format) || /\d,\d+"|\\u00[23]/.test(text) ? undefined : format;
}

/** A file's own chunks stay apart, since they may grow much when they are decoded. */
function mayJoin(last: Chunk, next: Chunk, types: Types | undefined): boolean {
  if ((last.detail as Detail).file === (next.detail as Detail).file) return false;
  if (!types) return true;
  const context = conversionContextOf(last, types);
  return context !== undefined && context === conversionContextOf(next, types);
}

async function* readInputs(
  inputs: Input[],
  resumed: ReadPosition | undefined,
  config: ReadConfig,
  context: SourceContext,
): AsyncIterable<Chunk> {
  let mark: Mark | undefined;
  for (const input of inputs.slice(resumed?.index)) {
    const name = displayName(targetOf(input.path, context));
    if (input.isStream && context.sampling) {
      throw new Fault('no_sample', `A sample of ${name} would be missing from the run. Paste some records instead.`);
    }
    try {
      const from = mark ? undefined : resumed;
      const stats = statsOf(input);
      mark = from ?? markOf(input, mark, stats);
      input.recentSize = stats?.size;
      const { path, isStream, index, stamp, before } = mark;
      for await (const { bytes, detail, cursor } of readInput(input, from?.cursor ?? START, config, context)) {
        yield { bytes, detail, position: { path, isStream, index, stamp, before, cursor } satisfies ReadPosition };
      }
    } catch (error) {
      throw fileFault(error, 'read', name);
    }
  }
}

export async function* read(config: ReadConfig, context: SourceContext): AsyncIterable<Chunk> {
  const resumed = (context.position ?? undefined) as ReadPosition | undefined;
  try {
    if (config.emit === 'changes') {
      const { readChanges } = await import('./changed-files.ts');
      return yield* readChanges(config, context, (input, from) => readInput(input, from, config, context));
    }
    if (config.watch && !context.sampling) {
      const { Watcher } = await import('./watch.ts');
      return yield* new Watcher(config, context, (input, from, part) =>
        readInput(input, from, config, context, part),
      ).chunks();
    }
    const inputs = await (config.watch ? listArrivals : listInputs)(config.path, config.format, context);
    if (resumed) checkResumable(inputs, resumed);
    const chunks = readInputs(inputs, resumed, config, context);
    const isApart = inputs.length === 1 || context.sampling;
    yield* isApart ? chunks : bundled(chunks, (last, next) => mayJoin(last, next, config.types));
  } catch (error) {
    throw fileFault(error, 'read', config.path);
  }
}
