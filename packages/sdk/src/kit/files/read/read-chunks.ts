import { type Chunk, Fault, type SourceContext } from '../../../index.ts';
import type { Types } from '../../values/field-types.ts';
import { fileFault } from '../file-fault.ts';
import { type FileInfo, type FileSystem, trustingListings } from '../file-system.ts';
import { targetOf } from '../paths.ts';
import { bundled } from './bundles.ts';
import { inputChanged } from './change-guard.ts';
import { type Input, listArrivals, listInputs } from './inputs.ts';
import { type Detail, displayName, type Reading, readInput } from './read-input.ts';
import { type Mark, markOf, type ReadPosition, resumption } from './read-position.ts';
import type { ReadConfig } from './read-settings.ts';

/** The position of a run that ends and clears its files away. How far each was read is in the state. */
const CLEARING = 'clearing';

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

async function* readInputs(reading: Reading, inputs: Input[], context: SourceContext): AsyncIterable<Chunk> {
  let resumed = context.position ? await resumption(reading, inputs, context.position as ReadPosition) : undefined;
  let mark: Mark | undefined;
  for (const input of inputs.slice(resumed?.mark.index)) {
    const name = displayName(targetOf(input.path, reading.files));
    if (input.isStream && context.sampling) {
      throw new Fault('no_sample', `A sample of ${name} would be missing from the run. Paste some records instead.`);
    }
    const onOpen = (info: FileInfo | undefined): void => {
      // A server's file may have been replaced since it was compared.
      if (resumed && info?.version && markOf(input, undefined, info).stamp !== resumed.mark.stamp)
        throw inputChanged(name, 'was replaced');
      mark = resumed?.mark ?? markOf(input, mark, info);
    };
    try {
      for await (const { bytes, detail, place } of readInput(reading, input, resumed?.place, {
        size: resumed?.size,
        onOpen,
      }))
        yield { bytes, detail, position: Object.assign(place, mark) };
    } catch (error) {
      throw fileFault(error, 'read', name);
    }
    resumed = undefined;
  }
}

export async function* read(files: FileSystem, config: ReadConfig, context: SourceContext): AsyncIterable<Chunk> {
  const reading = { files, config, context };
  try {
    // A sample or a flow test leaves the files where they are.
    const clears = config.afterReading !== 'keep' && !context.standInFiles && !context.sampling;
    if (context.position && clears !== (context.position === CLEARING)) {
      const advice = 'Change it back until the run has ended.';
      throw new Fault(
        'clearing_changed',
        `afterReading was changed during a run, so records would come twice. ${advice}`,
      );
    }
    if (config.emit === 'changes') return yield* (await import('./changed-files.ts')).readChanges(reading, context);
    if (clears || (config.watch && !context.sampling)) {
      const chunks = new (await import('./watch.ts')).Watcher(reading, context).chunks();
      for await (const chunk of chunks) yield config.watch ? chunk : { ...chunk, position: CLEARING };
      return;
    }
    const listed = context.position ? trustingListings(files) : files;
    const inputs = await (config.watch ? listArrivals : listInputs)(listed, config, context);
    const chunks = readInputs({ ...reading, files: listed }, inputs, context);
    const isApart = inputs.length === 1 || context.sampling;
    yield* isApart ? chunks : bundled(chunks, (last, next) => mayJoin(last, next, config.types));
  } catch (error) {
    throw fileFault(error, 'read', config.path);
  } finally {
    await files.close();
  }
}
