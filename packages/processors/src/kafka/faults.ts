import { Fault } from '@millrace/sdk';
import { isTlsError } from '@millrace/sdk/kit/tls/tls-files';
import type { ConnectionSettings } from './settings.ts';

/** `type` is the protocol's name for an error that a broker gave. */
export type KafkaError = Error & { type?: string; code?: unknown; partition?: number; retriable?: boolean };

/** The library wraps an error once for each layer that retried it. */
export function causeOf(error: unknown): KafkaError {
  const { cause } = error as Error;
  return cause instanceof Error && !(error instanceof Fault) ? causeOf(cause) : (error as KafkaError);
}

export function kafkaFault(error: unknown, { brokers, topic }: ConnectionSettings): Fault {
  const cause = causeOf(error);
  if (cause instanceof Fault) return cause;
  const { name, type = '' } = cause;
  const said = cause.message.trim().replace(/\.$/, '');
  const kafka = `Kafka at ${brokers.join(', ')}`;
  if (name === 'KafkaJSSASLAuthenticationError' || type.includes('SASL'))
    return new Fault(
      'kafka_sign_in_failed',
      `${kafka} refuses the sign-in: ${said}. Check username, password and mechanism.`,
    );
  if (type.endsWith('AUTHORIZATION_FAILED'))
    return new Fault('kafka_not_allowed', `${kafka} refuses this user: ${said}. Grant it the topic and the group.`);
  if (isTlsError(cause))
    return new Fault('kafka_tls_failed', `TLS with ${kafka} failed: ${said}. Check useTls and the TLS files.`);
  if (type === 'UNKNOWN_TOPIC_OR_PARTITION')
    return new Fault('unknown_topic', `${kafka} has no topic "${topic}". Create it, or fix the name.`, {
      passing: true,
    });
  if (type.startsWith('INVALID_') || type === 'INCONSISTENT_GROUP_PROTOCOL')
    return new Fault('kafka_refused', `${kafka} refuses the request: ${said}.`);
  const hasHungUp = name === 'KafkaJSConnectionClosedError' || cause.code === 'ECONNRESET';
  const advice = hasHungUp ? ' If this goes on, check whether it wants TLS or a user.' : '';
  return new Fault('kafka_unavailable', `${kafka} is not available: ${said}.${advice}`, { passing: true });
}
