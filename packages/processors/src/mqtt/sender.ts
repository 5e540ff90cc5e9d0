import { type Context, Fault } from '@millrace/sdk';
import type { Refusal, Sender } from '@millrace/sdk/kit/messages/send';
import { Connection } from './client.ts';
import type { Publication, WriteConfig } from './mqtt-write.ts';

/** What a broker that states no limit is given before it acknowledges the first. */
const IN_FLIGHT = 20;
const MAX_PACKET_BYTES = 2 ** 28 - 1;
/** The most that a packet has besides its topic and payload. */
const HEADER_BYTES = 10;
const HANG_UPS = 3;
/** Not authorized, bad topic, too large, bad payload. Any other reason, such as a quota, may pass. */
const REFUSALS = new Set([0x87, 0x90, 0x95, 0x99]);

const refused = (reason: string): Refusal => ({
  code: 'message_refused',
  message: `The broker refuses it: ${reason}.`,
});

export class MqttSender implements Sender<Publication> {
  private connection: Connection | undefined;
  private isClosed = false;

  constructor(
    private readonly settings: WriteConfig,
    private readonly context: Context,
  ) {}

  /** A broker's way to refuse a message is often to hang up, so after that they go one at a time. */
  async send(messages: Publication[]): Promise<(Refusal | undefined)[]> {
    const outcomes = new Map<Publication, Refusal | undefined>();
    await this.publishAll(await this.connected(), messages, outcomes);
    for (const message of messages) {
      for (let tries = 0; !outcomes.has(message); tries++) {
        const connection = await this.connected();
        if (tries < HANG_UPS) await this.publishAll(connection, [message], outcomes);
        else
          outcomes.set(
            message,
            refused('it hangs up each time. Check its size, and that this user may publish to its topic'),
          );
      }
    }
    return messages.map((message) => outcomes.get(message));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.connection?.close();
  }

  private async connected(): Promise<Connection> {
    if (!this.connection || this.connection.lost.aborted) {
      await this.connection?.close();
      if (this.isClosed) throw new Error('The sink has stopped.');
      this.connection = new Connection(this.settings, this.context);
    }
    await this.connection.opened;
    return this.connection;
  }

  /** Notes what the broker says of each, until all are done or the connection breaks. */
  private async publishAll(
    connection: Connection,
    messages: Publication[],
    outcomes: Map<Publication, Refusal | undefined>,
  ): Promise<void> {
    const { receiveMaximum = IN_FLIGHT, maximumPacketSize = MAX_PACKET_BYTES } =
      (await connection.opened).properties ?? {};
    const waiting = messages.values();
    const work = async (): Promise<void> => {
      for (const message of waiting) {
        if (connection.lost.aborted) return;
        outcomes.set(message, await this.publish(connection, message, maximumPacketSize));
      }
    };
    const workers = Array.from({ length: Math.min(receiveMaximum, messages.length) }, work);
    await connection.unlessLost(Promise.all(workers)).catch((error) => {
      if (!connection.lost.aborted) throw error;
    });
  }

  private async publish(
    { client }: Connection,
    { topic, value }: Publication,
    maxBytes: number,
  ): Promise<Refusal | undefined> {
    const payload = value as Buffer;
    if (HEADER_BYTES + Buffer.byteLength(topic) + payload.length > maxBytes)
      return { code: 'message_too_large', message: `It is over the broker's limit of ${maxBytes} bytes. Split it.` };
    try {
      await client.publishAsync(topic, payload, { qos: 1, retain: this.settings.retain });
      return undefined;
    } catch (error) {
      const { code, message } = error as Error & { code: number };
      if (REFUSALS.has(code)) return refused(`${message}, for the topic "${topic}"`);
      throw new Fault('mqtt_unavailable', `The MQTT broker does not take a message: ${message}.`, { passing: true });
    }
  }
}
