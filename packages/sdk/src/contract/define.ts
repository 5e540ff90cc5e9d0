import { z } from 'zod';
import type { ProcessorContext, SourceContext } from './context.ts';
import type {
  Chunk,
  PerRecordDefinition,
  ProcessorDefinition,
  RecordsDefinition,
  ServiceDefinition,
  Step,
} from './definition.ts';
import { Fault } from './fault.ts';
import { visitRecords } from './per-record.ts';
import { recordChunks } from './record-chunks.ts';

type Defaulted =
  'description' | 'icon' | 'config' | 'keySettings' | 'category' | 'keywords' | 'relationships' | 'examples';

/** A definition as its author writes it. */
type Written<Full> = Full extends unknown ? Omit<Full, Defaulted> & Partial<Pick<Full, Defaulted & keyof Full>> : never;

/** Every copy of Millrace in a process marks its definitions under this key, with a class of its own. */
const MAKER = Symbol.for('millrace.definition');

export function madeBy(value: unknown): 'this copy' | 'another copy' | undefined {
  if (typeof value !== 'object' || value === null || !(MAKER in value)) return undefined;
  return value[MAKER] === Fault ? 'this copy' : 'another copy';
}

function describedBy({ summary, config }: { summary: string; config?: z.ZodType }) {
  const keySettings = config instanceof z.ZodObject ? Object.keys(config.shape).slice(0, 2) : [];
  return { [MAKER]: Fault, description: summary, icon: 'puzzle', config: config ?? z.strictObject({}), keySettings };
}

function perRecord<Config>({ form = 'step', onRecord }: Written<PerRecordDefinition<Config>>) {
  const start = (config: Config, context: ProcessorContext): Step => ({
    onBatch: (batch) => visitRecords(onRecord, config, context, batch),
  });
  return { form, start };
}

function fromRecords<Config>({ records }: Written<RecordsDefinition<Config>>) {
  const read = (config: Config, context: SourceContext): AsyncIterable<Chunk> => {
    if (context.position === undefined) return recordChunks(records(config, context));
    const advice = 'Finish what it had read with --drain, or start over with --fresh.';
    throw new Fault('cannot_resume', `It was interrupted, and cannot go on from where it was. ${advice}`);
  };
  return { form: 'source', rereadable: () => false, isStream: () => true, isLocal: () => true, read };
}

export function defineProcessor<Config>(
  written: Written<ProcessorDefinition<Config> | PerRecordDefinition<Config> | RecordsDefinition<Config>>,
): ProcessorDefinition {
  const full = {
    ...written,
    ...('onRecord' in written ? perRecord(written) : 'records' in written && fromRecords(written)),
  } as Written<ProcessorDefinition>;
  return {
    ...describedBy(full),
    category: full.form === 'source' ? 'source' : full.form === 'sink' ? 'store' : 'transform',
    keywords: [],
    relationships: { success: 'Records that were handled.' },
    examples: [],
    ...full,
  };
}

/** The definition in the form that a processor has, with or without an input. */
export function inForm(definition: ProcessorDefinition, isFed: boolean): ProcessorDefinition {
  if (isFed || !('asSource' in definition) || !definition.asSource) return definition;
  const { asSource, start: _start, inParts: _inParts, ...declaration } = definition;
  return { ...declaration, ...asSource, form: 'source' };
}

export function defineService<Config>(written: Written<ServiceDefinition<Config>>): ServiceDefinition {
  const full = { ...describedBy(written), ...written } as ServiceDefinition;
  return { ...(full.check && { connection: { config: full.config, check: full.check } }), ...full };
}
