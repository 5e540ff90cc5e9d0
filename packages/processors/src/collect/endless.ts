import { stringify } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { OwnedStep, OwnerContext } from '@millrace/sdk';
import type { z } from 'zod';
import type { CollectConfig } from './collect.ts';
import { Collector } from './collector.ts';
import { TOTAL_KINDS } from './totals.ts';

const OPENED_UNDER = 'settings';

/** An endless run cannot start over after an edit, so what is open then leaves under the settings that it began with. */
export async function collectEndlessly(
  config: CollectConfig,
  schema: z.ZodType<CollectConfig>,
  context: OwnerContext,
): Promise<OwnedStep> {
  const { state } = context;
  const paths = (['key', ...TOTAL_KINDS] as const).map((name) => [name, config[name].map(({ source }) => source)]);
  const settings = { gather: config.gather, ...Object.fromEntries(paths) };
  const former = (await state.get(OPENED_UNDER)) ?? settings;
  let isEdited = stringify(former) !== stringify(settings);
  let collector = await Collector.start(isEdited ? { ...schema.parse(former), wait: config.wait } : config, context);
  if (!isEdited) state.set(OPENED_UNDER, settings);

  const current = async (batch: StepBatch): Promise<Collector> => {
    if (!isEdited) return collector;
    for (let emitted = -1; emitted < batch.emitted.size; ) {
      emitted = batch.emitted.size;
      await collector.onRunEnd(batch);
    }
    collector = await Collector.start(config, context);
    state.set(OPENED_UNDER, settings);
    isEdited = false;
    return collector;
  };
  return {
    timerMs: collector.timerMs,
    onBatch: async (batch) => (await current(batch)).onBatch(batch),
    onTimer: async (batch) => (await current(batch)).onTimer(batch),
    onRunEnd: async (batch) => (await current(batch)).onRunEnd(batch),
  };
}
