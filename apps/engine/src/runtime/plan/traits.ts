import { hash } from 'node:crypto';
import type { FlowProcessor } from '@millrace/flow';
import { stringify } from '@millrace/records';
import { Batch, StepBatch } from '@millrace/records/layout';
import type { Context, ProcessorDefinition } from '@millrace/sdk';

/** What a valid processor declares under its settings. */
export interface Traits {
  isRereadable?: boolean;
  isEndless?: boolean;
  isStream?: boolean;
  isIncremental?: boolean;
  remembersRuns?: boolean;
  hasRunState?: boolean;
  needsAllInput?: boolean;
  continuesAfterFailure?: boolean;
  /** What it does with a record depends on those with the same key that came before. */
  isKeyed?: boolean;
  usesOrigins?: boolean;
  replacesOutput?: boolean;
  canStartOver?: boolean;
  /** The one file that it writes. */
  file?: string | undefined;
  /** Its type, and a digest of the settings that its state, position or output is built on. */
  settings?: string | undefined;
}

interface Surroundings extends Pick<Context, 'resolvePath'> {
  redact(text: string): string;
}

export function traitsOf(definition: ProcessorDefinition, processor: FlowProcessor, context: Surroundings): Traits {
  const config = definition.config.parse(processor.config);
  const replacesOutput = definition.replacesOutput?.(config, context) !== undefined;
  const file = definition.ownsFile?.(config, context)?.file;
  const digest = (values: unknown): string =>
    `${definition.type} ${hash('sha256', context.redact(stringify(values)), 'base64url').slice(0, 16)}`;
  const declared = definition.stateSettings?.map((name) => processor.config[name] ?? null);
  if (definition.form === 'source') {
    return {
      isRereadable: definition.rereadable?.(config, context) ?? true,
      isEndless: definition.endless?.(config) ?? false,
      isStream: definition.isStream?.(config, context) ?? false,
      isIncremental: definition.incremental?.(config) ?? false,
      settings: digest(declared ?? processor.config),
    };
  }
  const canStartOver = definition.canStartOver?.(config, context) ?? false;
  if ('encode' in definition) {
    // A file that is to replace another moves along with its path.
    const settings = digest([declared ?? null, (!replacesOutput && file) || null]);
    return { replacesOutput, canStartOver, file, settings };
  }
  if (definition.form === 'step') return { canStartOver };
  const isKeyed = definition.keysOf?.(new StepBatch(Batch.of([]), { base: '', delivery: '' }), config) !== undefined;
  const { needsAllInput = false, usesOrigins = isKeyed } = definition;
  return {
    replacesOutput,
    canStartOver,
    file,
    isKeyed,
    usesOrigins,
    needsAllInput,
    remembersRuns: definition.remembersRuns?.(config) ?? false,
    hasRunState: definition.hasRunState?.(config) ?? needsAllInput,
    continuesAfterFailure: definition.continuesAfterFailure?.(config) ?? false,
    settings: declared || definition.form === 'stateful' ? digest(declared ?? null) : undefined,
  };
}
