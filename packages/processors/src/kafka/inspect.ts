import type { CheckStages, Context, SubscriptionContext } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import { checkRegistry } from '@millrace/sdk/kit/messages/check-registry';
import { readerName } from '@millrace/sdk/kit/messages/receive';
import { KafkaClient } from './client.ts';
import { kafkaFault } from './faults.ts';
import type { ReadConfig } from './kafka-read.ts';
import type { ConnectionSettings } from './settings.ts';

async function withClient<Result>(
  settings: ConnectionSettings,
  context: Context,
  group: string | undefined,
  use: (client: KafkaClient) => Promise<Result>,
): Promise<Result> {
  const client = new KafkaClient(settings, context, group);
  try {
    return await abortable(
      client.connect().then(() => use(client)),
      context.signal,
    );
  } catch (error) {
    throw kafkaFault(error, settings);
  } finally {
    await client.close();
  }
}

export function check(settings: ConnectionSettings, context: Context): Promise<CheckStages> {
  return withClient(settings, context, undefined, async (client) => {
    const how = settings.username ? `Signed in as ${settings.username}.` : 'A broker answers.';
    const connected = { name: 'Connect', ok: true, message: how };
    try {
      const partitions = await client.partitions();
      // This reaches each leader at the address that the cluster gives for it, which may not be the one in the settings.
      await client.offsetsAt('latest', partitions);
      const message = `"${settings.topic}" has ${partitions.length} partitions, whose leaders answer.`;
      return [connected, { name: 'Topic', ok: true, message }, ...(await checkRegistry(settings.registry, context))];
    } catch (error) {
      return [connected, { name: 'Topic', ok: false, message: kafkaFault(error, settings).message }];
    }
  });
}

export async function describeGroup(settings: ReadConfig, context: SubscriptionContext) {
  const name = settings.group ?? (await readerName(context.state));
  if (name === undefined) return undefined;
  return withClient(settings, context, name, async (client) => {
    const group = await client.groupOffsets(await client.partitions());
    if (group.size === 0) return undefined;
    const ends = await client.offsetsAt('latest', [...group.keys()]);
    const offsets = [...group.values()];
    const amount = offsets.reduce((sum, it) => sum + Math.max(0, (ends.get(it.partition) ?? 0) - it.offset), 0);
    return { name, lag: { amount, unit: 'messages' as const } };
  });
}
