import { stringify } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { OwnedStep, OwnerContext } from '@millrace/sdk';
import type { z } from 'zod';
import type { CollectConfig } from './collect.ts';
import { Collector } from './collector.ts';
import { TOTAL_KINDS } from './totals.ts';

const TIMER_MS = 100;
const OPENED_UNDER = 'settings';

/** An endless run cannot start over after an edit, so what is open then leaves under the settings that it began with. */
export async function startCollecting(
  config: CollectConfig,
  schema: z.ZodType<CollectConfig>,
  context: OwnerContext,
): Promise<OwnedStep> {
  const { state } = context;
  const paths = (['key', ...TOTAL_KINDS] as const).map((name) => [name, config[name].map(({ source }) => source)]);
  const window = config.window && { window: { field: config.window.field.source, size: `${config.window.size}ms` } };
  const settings = { gather: config.gather, ...Object.fromEntries(paths), ...window };
  const former = (await state.get(OPENED_UNDER)) ?? settings;
  let isEdited = stringify(former) !== stringify(settings);
  let collector = await Collector.start(isEdited ? schema.parse(former) : config, context);
  if (!isEdited) state.set(OPENED_UNDER, settings);

  const current = async (batch: StepBatch): Promise<Collector> => {
    if (!isEdited) return collector;
    for (let emitted = -1; emitted < batch.emitted.size; ) {
      emitted = batch.emitted.size;
      await collector.onRunEnd(batch);
    }
    // Closing early is no reason to call the rest of a window's records late.
    state.delete('clock');
    collector = await Collector.start(config, context);
    state.set(OPENED_UNDER, settings);
    isEdited = false;
    return collector;
  };
  return {
    timerMs: config.wait === undefined && !config.window ? undefined : TIMER_MS,
    onBatch: async (batch) => (await current(batch)).onBatch(batch),
    onTimer: async (batch) => (await current(batch)).onTimer(batch),
    onRunEnd: async (batch) => (await current(batch)).onRunEnd(batch),
  };
}
