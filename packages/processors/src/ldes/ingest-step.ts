import type { StepBatch } from '@millrace/records/batch';
import { toTrig } from '@millrace/records/rdf';
import type { Context, OwnedStep } from '@millrace/sdk';
import type { Message } from './sds/message.ts';
import { messageOf } from './sds/record.ts';
import { StreamWriter } from './store/stream-writer.ts';
import type { StoreConfig } from './store-settings.ts';

/** Each message with its record's index. Records that are no messages fail. */
function messagesOf(batch: StepBatch): Map<Message, number> {
  const messages = new Map<Message, number>();
  batch.each((index) => messages.set(messageOf(batch, index), index));
  return messages;
}

export function ingestStep(config: StoreConfig, context: Context): OwnedStep {
  const writer = new StreamWriter(config, context);
  return {
    async onBatch(batch, count) {
      const messages = messagesOf(batch);
      if (messages.size === 0) return;
      const { failures, counts } = await writer.write([...messages.keys()]);
      for (const [message, { code, message: reason }] of failures)
        batch.fail(messages.get(message) as number, code, reason);
      for (const [name, amount] of Object.entries(counts)) count(name, amount);
    },
    close: () => writer.close(),
  };
}

export function previewIngest(batch: StepBatch, config: StoreConfig): { target: string; text: string } {
  const parts = [...messagesOf(batch).keys()].flatMap(({ streams, records }) => [
    ...streams.map(({ id, quads }) => `# The metadata of <${id}>\n${toTrig(quads)}`),
    ...records.map(({ stream, buckets, quads = [] }) => {
      return `# A member of <${stream}>${buckets.length > 0 ? `, in ${buckets.join(', ')}` : ''}\n${toTrig(quads)}`;
    }),
  ]);
  return {
    target: [config.metaCollection, config.dataCollection, config.indexCollection].join(', '),
    text: parts.join('\n'),
  };
}
