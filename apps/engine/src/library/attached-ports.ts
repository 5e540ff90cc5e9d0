import { INPUT, OUTPUT } from '@millrace/flow';
import type { Batch } from '@millrace/records/batch';
import { defineProcessor, Registry } from '@millrace/sdk';

export interface Attachments {
  recordsFor(input: string): AsyncIterable<object>;
  /** The batch is committed once this resolves. */
  deliver(output: string, batch: Batch): Promise<void>;
}

/** Records enter and leave in the flow's own thread, so the built-in definitions serve the worker threads. */
export function withPortsAttached(registry: Registry, { recordsFor, deliver }: Attachments): Registry {
  const about = { summary: '', effects: 'none' } as const;
  const ports = [
    defineProcessor({ ...about, type: INPUT, records: (_, { processorId }) => recordsFor(processorId) }),
    defineProcessor({
      ...about,
      type: OUTPUT,
      form: 'sink',
      start: (_, { processorId }) => ({ onBatch: (batch) => deliver(processorId, batch) }),
    }),
  ];
  return new Registry([...registry.processors.values(), ...ports], [...registry.services.values()], registry.plugins);
}
