import { plainText, RecordError, stringify } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Context } from '../../contract/context.ts';
import type { OwnedStep } from '../../contract/definition.ts';
import { Fault } from '../../contract/fault.ts';
import { abortable } from '../async/abortable.ts';
import { checkLease } from '../async/lease.ts';
import { FRAME_BYTES } from './decode.ts';
import type { Message } from './inbox.ts';
import type { SendSettings } from './settings.ts';

/** Half of what Kafka takes in one request by default. */
const GROUP_BYTES = 2 ** 19;
const GROUP_MESSAGES = 1000;

export type Refusal = { code: string; message: string };

/** Where a record goes. A `value` of null makes it a tombstone. Throws a RecordError to fail that record. */
export type Addresser<Item extends Message> = (batch: StepBatch, index: number) => Item;

/** What a connector supplies. */
export interface Sender<Item extends Message> {
  /**
   * Sends them in order, and returns once the broker has them all, with the reason for each that it will never take.
   * Throws a Fault if it is not sure, and is then closed.
   */
  send(items: Item[]): Promise<(Refusal | undefined)[]>;
  close(): Promise<void>;
}

type Encoder = (batch: StepBatch) => (index: number) => Buffer;

const asJson: Encoder = (batch) => {
  const texts = batch.texts();
  return (index) => Buffer.from(texts[index] as string);
};

const asText: Encoder = (batch) => (index) => {
  const text = batch.get(index, ['text']);
  if (text !== undefined && text !== null) return Buffer.from(plainText(text));
  throw new RecordError('no_text', 'A text message is made of the field "text". Set that field, or use JSON.');
};

async function asAvro(settings: SendSettings, subject: string, context: Context): Promise<Encoder> {
  const { SchemaRegistry } = await import('./registry.ts');
  const { AvroEncoder, parseSchema } = await import('@millrace/records/avro');
  const registry = new SchemaRegistry(settings.registry as NonNullable<SendSettings['registry']>, context);
  try {
    const id = await registry.idOf(subject, settings.schema === undefined ? undefined : stringify(settings.schema));
    const entry = await registry.byId(id);
    if ('problem' in entry) throw new RecordError('unknown_schema', entry.problem);
    const schema = parseSchema(entry.text, entry.referenced);
    const frame = Buffer.alloc(FRAME_BYTES);
    frame.writeUInt32BE(id, 1);
    return (batch) => {
      const [records, encoder] = [batch.records(), new AvroEncoder()];
      return (index) => {
        const start = encoder.length;
        encoder.raw(frame, false);
        encoder.record(schema, records[index] as never);
        return encoder.written.subarray(start);
      };
    };
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    throw new Fault(error.code, `The subject "${subject}" cannot be used: ${error.message}.`);
  } finally {
    await registry.close();
  }
}

const plainEncoder = ({ format }: SendSettings): Encoder => (format === 'text' ? asText : asJson);

/** Each with the index of its record. Those that cannot be made fail. */
function messagesOf<Item extends Message>(batch: StepBatch, address: Addresser<Item>, encoder: Encoder) {
  const encode = encoder(batch);
  const messages: [index: number, item: Item][] = [];
  batch.each((index) => {
    const item = address(batch, index);
    if (item.value !== null) item.value = encode(index);
    messages.push([index, item]);
  });
  return messages;
}

/** The messages that a preview shows. Avro is shown as JSON, since the registry is not asked. */
export function previewMessages<Item extends Message>(
  batch: StepBatch,
  settings: SendSettings,
  address: Addresser<Item>,
): Item[] {
  return messagesOf(batch, address, plainEncoder(settings)).map(([, item]) => item);
}

/** A large message goes alone, so that its refusal concerns no other. */
function* groupsOf<Entry extends [number, Message]>(messages: Entry[]): Iterable<Entry[]> {
  let [group, bytes]: [Entry[], number] = [[], 0];
  for (const entry of messages) {
    const { value, key, headers = [] } = entry[1];
    const size = headers.reduce((sum, [, it]) => sum + (it?.length ?? 0), (value?.length ?? 0) + (key?.length ?? 0));
    if (group.length > 0 && (bytes + size > GROUP_BYTES || group.length >= GROUP_MESSAGES)) {
      yield group;
      [group, bytes] = [[], 0];
    }
    group.push(entry);
    bytes += size;
  }
  if (group.length > 0) yield group;
}

/** A sink's `start`. One group is sent only when the broker has the one before, which keeps their order. */
export function sendMessages<Item extends Message>(
  settings: SendSettings,
  context: Context,
  { subject = '', address, sender }: { subject?: string; address: Addresser<Item>; sender: Sender<Item> },
): OwnedStep {
  let encoder = settings.format === 'avro' ? undefined : plainEncoder(settings);
  return {
    async onBatch(batch, count) {
      encoder ??= await asAvro(settings, settings.subject ?? subject, context);
      for (const group of groupsOf(messagesOf(batch, address, encoder))) {
        checkLease(context);
        const refusals = await abortable(sender.send(group.map(([, item]) => item)), context.signal);
        for (const [at, [index]] of group.entries()) {
          const refusal = refusals[at];
          if (refusal) batch.fail(index, refusal.code, refusal.message);
        }
        count('sent', group.length - refusals.filter(Boolean).length);
      }
    },
    close: () => sender.close(),
  };
}
