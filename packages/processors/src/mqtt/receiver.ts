import { Fault, type SourceContext, type SubscriptionContext } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import type { Inbox, Message } from '@millrace/sdk/kit/messages/inbox';
import { type Receiver, readerName } from '@millrace/sdk/kit/messages/receive';
import type { IPublishPacket } from 'mqtt';
import { Connection } from './client.ts';
import type { ReadConfig } from './mqtt-read.ts';

const NEVER_EXPIRES = 0xffff_ffff;
/** How many messages the broker may send before the first is acknowledged. Those may come again after a crash. */
const IN_FLIGHT = 1000;
const PUBACK = 0x4002_0000;
/** Given to the library's callback, it takes the next message without acknowledging this one. */
const NOT_YET = new Error('The message is not yet committed.');

interface MqttMessage extends Message {
  topic?: string;
  isRetained?: boolean;
  /** Absent for QoS 0, which is not acknowledged. */
  id?: number | undefined;
}

const sessionKey = ({ url }: ReadConfig, clientId: string): string => `topic ${new URL(url).host} ${clientId}`;

function messageOf({ payload, topic, retain, qos, messageId, properties }: IPublishPacket): MqttMessage {
  const headers = Object.entries(properties?.userProperties ?? {}).flatMap(([name, values]) =>
    [values].flat().map((value): [string, Buffer] => [name, Buffer.from(value)]),
  );
  return { value: payload as Buffer, headers, topic, isRetained: retain, id: qos > 0 ? messageId : undefined };
}

export class MqttReceiver implements Receiver<MqttMessage> {
  readonly prefix = 'mqtt';
  private connection: Connection | undefined;

  constructor(
    private readonly settings: ReadConfig,
    private readonly context: SourceContext,
  ) {}

  async open(inbox: Inbox<MqttMessage>, name: string): Promise<void> {
    const { settings, context } = this;
    const { clientId = name, topic } = settings;
    const key = sessionKey(settings, clientId);
    const earlier = (await context.state.get(key)) as string | undefined;
    context.signal.throwIfAborted();
    const properties = { sessionExpiryInterval: NEVER_EXPIRES, receiveMaximum: IN_FLIGHT };
    const connection = new Connection(
      settings,
      context,
      context.sampling ? {} : { clientId, clean: false, properties },
    );
    this.connection = connection;
    connection.client.handleMessage = (packet, next) => {
      inbox.add([messageOf(packet)]);
      // The broker limits what waits to be acknowledged. Only QoS 0 must be held back by not reading the socket.
      if (packet.qos > 0) next(NOT_YET);
      else if (inbox.isFull) void inbox.room().then(() => next());
      else next();
    };
    connection.lost.addEventListener('abort', () => {
      inbox.discard(({ id }) => id !== undefined);
      inbox.fail(connection.lost.reason);
    });

    const { sessionPresent } = await connection.opened;
    // A preview that joined a shared subscription would take messages from it.
    if (context.sampling) return this.subscribe(connection, topic.replace(/^\$share\/[^/]+\//, ''), 0);
    if (earlier !== undefined && !sessionPresent) {
      const message = `The broker has lost the session ${clientId}, and with it any messages that were waiting there.`;
      context.warn('mqtt_session_lost', `${message} Have it keep sessions on disk.`);
    }
    // Subscribing again would bring the retained messages again.
    if (sessionPresent && earlier === topic) return this.tell(clientId);
    // Not awaited: a broker may first send the messages that it has queued, for which the flow must make room.
    this.resubscribe(connection, sessionPresent ? earlier : undefined).then(
      () => {
        context.state.set(key, topic);
        inbox.add([{}]);
        this.tell(clientId);
      },
      (error) => inbox.fail(error),
    );
  }

  attributesOf(messages: MqttMessage[]) {
    return {
      'mqtt.topic': messages.map(({ topic }) => topic),
      'mqtt.retained': messages.map(({ isRetained }) => `${isRetained}`),
    };
  }

  onTaken(messages: MqttMessage[]): () => void {
    const ids = messages.flatMap(({ id }) => id ?? []);
    // The library can acknowledge a message only before it reads the next, which would mean a commit for each.
    const packets = Buffer.alloc(4 * ids.length);
    for (const [at, id] of ids.entries()) packets.writeUInt32BE(PUBACK + id, 4 * at);
    return () => {
      const stream = this.connection?.client.stream;
      if (ids.length > 0 && stream?.writable) stream.write(packets);
    };
  }

  async close(): Promise<void> {
    await this.connection?.close();
  }

  private tell(clientId: string): void {
    this.context.inform(`Subscribed to "${this.settings.topic}" as the client ${clientId}.`);
  }

  private async resubscribe(connection: Connection, earlier: string | undefined): Promise<void> {
    await this.subscribe(connection, this.settings.topic, 1);
    if (earlier !== undefined) await connection.unlessLost(connection.client.unsubscribeAsync(earlier));
  }

  private async subscribe(connection: Connection, topic: string, qos: 0 | 1): Promise<void> {
    const refused = (reason: string): Fault =>
      new Fault('mqtt_not_allowed', `The broker refuses the subscription to "${topic}": ${reason}.`);
    const granting = connection.client.subscribeAsync(topic, { qos }).catch((error) => {
      throw error.packet || error.code >= 0x80 ? refused(error.message) : (connection.lost.reason ?? error);
    });
    const [grant] = await connection.unlessLost(granting);
    if (grant?.qos !== qos) throw refused('it does not grant QoS 1, without which messages get lost');
  }
}

export async function describeSession(settings: ReadConfig, { state }: SubscriptionContext) {
  const name = settings.clientId ?? (await readerName(state));
  if (name === undefined || (await state.get(sessionKey(settings, name))) === undefined) return undefined;
  return { name, note: 'The broker keeps messages for it while the flow is stopped. MQTT does not tell how many.' };
}

/** A clean connection under the same name ends the session. */
export async function dropSession(settings: ReadConfig, context: SubscriptionContext): Promise<void> {
  const clientId = (await describeSession(settings, context))?.name;
  if (clientId === undefined) return;
  const connection = new Connection(settings, context, { clientId });
  await abortable(connection.opened, context.signal).finally(() => connection.close());
}
