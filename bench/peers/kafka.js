// What an expert would write with kafkajs: whole batches, one write for each, and offsets committed after the write.
// It syncs nothing and keeps no history.
import { openSync, writeSync } from 'node:fs';
import kafkajs from 'kafkajs';

const [brokers, topic, groupId, output] = process.argv.slice(2);
const kafka = new kafkajs.Kafka({ brokers: brokers.split(','), logLevel: kafkajs.logLevel.NOTHING });
const consumer = kafka.consumer({ groupId, maxWaitTimeInMs: 250 });
const file = openSync(output, 'a');
process.on('SIGINT', () => consumer.disconnect());

await consumer.connect();
await consumer.subscribe({ topics: [topic], fromBeginning: true });
await consumer.run({
  partitionsConsumedConcurrently: 4,
  async eachBatch({ batch }) {
    let lines = '';
    for (const { value } of batch.messages) {
      const { note, internal_ref, ...record } = JSON.parse(value);
      record.source = 'bench';
      lines += `${JSON.stringify(record)}\n`;
    }
    writeSync(file, lines);
  },
});
