import { READER, WRITER } from '../content.ts';
import { type AddedStep, type Conversion, type Converter, type Step, Unconvertible } from '../conversion.ts';
import { isSoleExpression, piecesOf, quoted } from '../expressions.ts';
import { formatDownstream, formatUpstream, isTextFormat, narrowed } from '../formats.ts';
import { getsMany } from '../grain.ts';
import { OUTSIDE_SERVICE } from '../model.ts';
import type { Part } from '../part.ts';
import { noteKeyStore } from './http.ts';
import { namesIn } from './sql/queries.ts';

/** What only tunes NiFi's clients. Millrace's always wait for the broker's answer. */
const TUNING = [
  ...['Max Poll Records', 'Max Uncommitted Time', 'Max Uncommitted Size', 'Communications Timeout', 'Client Timeout'],
  ...[
    'Delivery Guarantee',
    'Max Metadata Wait Time',
    'Acknowledgment Wait Time',
    'Max Request Size',
    'Separate By Key',
  ],
  ...['Transactional ID Prefix', 'Max Queue Size', 'Connection Timeout', 'Keep Alive', 'Session Expiry Interval'],
];

/** The registry of a reader or writer of Avro. Messages can be read only in Confluent's framing. */
function registryOf(part: Part, names: string[]): Step['config'][string] {
  const service = part.service(...names);
  const isFramed =
    service?.choice(names === READER ? 'Schema Access Strategy' : 'Schema Write Strategy') === 'confluent-encoded' ||
    service?.service('Schema Reference Reader', 'Schema Reference Writer')?.type.startsWith('ConfluentEncoded');
  const registry = service?.service('Schema Registry');
  if (!isFramed || registry?.type !== 'ConfluentSchemaRegistry')
    throw new Unconvertible("Its messages are Avro, but not in the framing of Confluent's registry.");
  registry.skip('Cache Size', 'Cache Expiration', 'Communications Timeout', 'Authentication Type');
  const username = registry.fixed('Username');
  const [url = 'http://localhost:8081'] = namesIn(registry.fixed('Schema Registry URLs'));
  return { url, ...(username && { username, password: registry.secret('Password') }) };
}

const LISTS: AddedStep[] = [
  { name: 'Read the list', type: 'UpdateRecord', config: { set: { text: 'unescapeJson(/text)' } } },
  { name: 'A record for each item', type: 'Split', config: { path: 'text', keepParent: false } },
];

/** How messages are read, and the steps that finish that. */
function receiving(part: Part): { config: Step['config']; through: AddedStep[] } {
  const format = formatDownstream(part);
  // It only puts several messages in one FlowFile.
  part.skip('Message Demarcator', 'Processing Strategy');
  if (format.name === 'avro') return { config: { format: 'avro', registry: registryOf(part, READER) }, through: [] };
  if (format.name === undefined || isTextFormat(format.name)) {
    part.differs('A message is a record with the field "text". Set the format to JSON to get its fields.');
    return { config: { format: 'text' }, through: [] };
  }
  if (format.name !== 'json')
    throw new Unconvertible(`Its messages are ${format.name}, and here they are JSON, text or Avro.`);
  narrowed(part, format, []);
  const takers = part.around.graph.downstream(part.processor).map((it) => part.aside(it));
  const hasLists = takers.some(
    (it) => it.type === 'SplitJson' && /^\$\.?(\*|\[\*\])?$/.test(it.text('JsonPath Expression') ?? ''),
  );
  if (hasLists) return { config: { format: 'text' }, through: LISTS };
  part.differs('A message must be one JSON object. Any other goes to failure.');
  return { config: {}, through: [] };
}

function sending(part: Part): Step['config'] {
  const { name = 'json' } = formatUpstream(part);
  const splits = part.text('Message Demarcator') !== undefined || part.service(...READER) !== undefined;
  if (!splits && getsMany(part)) part.differs('Each record is a message, where a whole FlowFile was one.');
  part.skip('Message Demarcator');
  if (name === 'avro') return { format: 'avro', registry: registryOf(part, WRITER) };
  if (!isTextFormat(name) && !name.startsWith('json'))
    throw new Unconvertible(`Its messages are ${name}, and here they are JSON, text or Avro.`);
  return { format: isTextFormat(name) ? 'text' : undefined };
}

/** Until NiFi 2 each processor has the cluster's address, and since then a service. */
function cluster(part: Part): Step['config'] {
  const holder = part.service('Kafka Connection Service') ?? part;
  if (holder !== part && !/^Kafka3/.test(holder.type) && holder.type !== OUTSIDE_SERVICE)
    throw new Unconvertible(`It signs in by a ${holder.type}, which Millrace lacks.`);
  for (const each of [part, holder]) each.skip(...TUNING);
  const { references } = part.around;
  const given =
    holder.fixed('Kafka Brokers', 'Bootstrap Servers') ??
    (holder === part ? 'localhost:9092' : references.missing('kafka_broker'));
  const brokers = namesIn(references.filled(given).includes(',') ? references.filled(given) : given);
  const protocol = holder.choice('Security Protocol') ?? 'plaintext';
  const useTls = noteKeyStore(holder) && holder !== part ? true : protocol.endsWith('ssl') || undefined;
  if (!protocol.startsWith('sasl')) {
    holder.skip('SASL Mechanism', 'Username', 'SASL Username', 'Password', 'SASL Password');
    return { brokers, useTls };
  }
  const mechanism = holder.choice('SASL Mechanism') ?? 'gssapi';
  if (!/^(plain|scram-sha-(256|512))$/.test(mechanism))
    throw new Unconvertible('It signs in by Kerberos or a token. Millrace has PLAIN and SCRAM.');
  const username = holder.fixed('Username', 'SASL Username') ?? references.missing('kafka_user');
  return { brokers, useTls, mechanism, username, password: holder.secret('Password', 'SASL Password') };
}

function consumeKafka(part: Part): Conversion {
  const topic = part.required('Topics', 'Topic Name(s)').trim();
  if (part.around.references.filled(topic).includes(','))
    throw new Unconvertible('It reads several topics. Use a KafkaRead for each.');
  part.expect('names', 'Topic Format', 'Topic Name Format');
  part.expect('use_value', 'Output Strategy');
  const reset = part.choice('Offset Reset') ?? 'latest';
  if (reset === 'none') part.differs('A group with no offsets starts at the oldest message, and does not fail.');
  part.differs(
    "It is in NiFi's consumer group, and goes on from its offsets. Stop NiFi's consumer first, or name another group.",
  );
  const { config, through } = receiving(part);
  return {
    type: 'KafkaRead',
    config: {
      ...cluster(part),
      topic,
      group: part.fixed('Group ID'),
      from: reset === 'latest' ? reset : undefined,
      ...config,
    },
    outlets: { success: { through }, 'parse.failure': 'failure', 'parse failure': 'failure' },
    isEndless: true,
  };
}

/** With no key of its own, a message keeps that of the message that it came from. */
function keyOf(part: Part): string | undefined {
  const field = part.fixed('Message Key Field');
  if (field) return `\${'${field}'}`;
  const inherits = part.around.graph
    .upstream(part.processor)
    .some(
      ({ type, properties }) => type.startsWith('ConsumeKafka') || properties.some(({ key }) => key === 'kafka.key'),
    );
  return part.text('Kafka Key') ?? (inherits && !part.type.includes('Record') ? '${kafka.key}' : undefined);
}

function publishKafka(part: Part): Conversion {
  part.expect('use_value', 'Publish Strategy');
  const codec = part.choice('Compression Type') ?? 'none';
  const compression = /^(gzip|snappy)$/.test(codec) ? codec : undefined;
  if (!compression && codec !== 'none') part.differs(`It does not compress with ${codec}.`);
  part.skip('Use Transactions', 'Transactions Enabled');
  part.differs('It uses no transactions, so after a crash some messages may be sent again.');
  const key = keyOf(part);
  return {
    type: 'KafkaWrite',
    config: {
      ...cluster(part),
      topic: part.required('Topic Name'),
      key,
      onEmptyKey: key && 'send',
      ...sending(part),
      compression,
    },
  };
}

function broker(part: Part): Step['config'] {
  const given = part.required('Broker URI');
  const [uri = '', ...others] = namesIn(given.startsWith('#') ? part.around.references.filled(given) : given);
  if (/^wss?:/.test(uri)) throw new Unconvertible('It speaks MQTT over WebSocket.');
  if (others.length > 0) part.differs('It uses the first of its brokers.');
  const version = part.choice('MQTT Specification Version');
  if (version === '3') part.differs('It speaks MQTT 3.1.1, and not 3.1.');
  part.differs('It always uses QoS 1.');
  part.skip(...TUNING, 'Quality of Service', 'Session State');
  noteKeyStore(part);
  const username = part.fixed('Username');
  return {
    url: uri.replace(/^tcp:/, 'mqtt:').replace(/^ssl:/, 'mqtts:'),
    version: version === '5' ? undefined : '3.1.1',
    username,
    password: username && part.secret('Password'),
  };
}

function consumeMqtt(part: Part): Conversion {
  const [group, filter] = [part.fixed('Group ID'), part.required('Topic Filter')];
  const { config, through } = receiving(part);
  if (part.service(...READER) && part.flag(true, 'Add Attributes as Fields')) {
    part.differs('Of the fields that NiFi added, records get _topic alone.');
    through.push({ name: 'Add the topic', type: 'UpdateRecord', config: { set: { _topic: '${mqtt.topic}' } } });
  }
  part.differs('Its session lasts, so the broker keeps messages while the flow is stopped.');
  return {
    type: 'MqttRead',
    config: {
      ...broker(part),
      topic: group ? `$share/${group}/${filter}` : filter,
      clientId: part.fixed('Client ID'),
      ...config,
    },
    outlets: { Message: { through }, 'parse.failure': 'failure' },
    isEndless: true,
  };
}

/** As one expression, since only then may a value have slashes, as it may in NiFi. */
function topicOf(part: Part, text: string): string {
  const pieces = piecesOf(part.around.references.filled(text));
  if (pieces.length === 1 || isSoleExpression(text)) return text;
  const appended = pieces.map((piece, index) => piece && `:append(${index % 2 ? piece : quoted(piece)})`);
  return `\${literal('')${appended.join('')}}`;
}

function publishMqtt(part: Part): Conversion {
  const topic = part.settled(part.text('Topic'));
  if (!topic) throw new Unconvertible('It has no Topic.');
  part.skip('Client ID');
  return {
    type: 'MqttWrite',
    config: {
      ...broker(part),
      topic: topicOf(part, topic),
      retain: part.flag(false, 'Retain Message') || undefined,
      ...sending(part),
    },
  };
}

export const messageConverters: Record<string, Converter> = {
  ConsumeKafka: consumeKafka,
  ConsumeKafkaRecord: consumeKafka,
  PublishKafka: publishKafka,
  PublishKafkaRecord: publishKafka,
  ConsumeMQTT: consumeMqtt,
  PublishMQTT: publishMqtt,
};
