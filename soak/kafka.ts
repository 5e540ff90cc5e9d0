import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SESSION_TIMEOUT, type TestKafka } from '../test-support/brokers.ts';
import { Command } from './round.ts';

const KEYS = 50;
/** The mock cluster keeps 5 MB of a partition, which a round with its repeats must not fill. */
const KILLS_IN_A_ROUND = 10;
const MESSAGES_AT_ONCE = 200;
const STALL_MS = 180_000;

async function until(isDone: () => boolean | Promise<boolean>, command: Command): Promise<void> {
  const deadline = Date.now() + STALL_MS;
  while (!(await isDone())) {
    assert(!command.isOver && Date.now() < deadline, `The flow does not go on:\n${command.stderr}`);
    await sleep(10);
  }
}

/** Each key's numbers, in the order in which they came. */
function byKey(lines: string[]): number[][] {
  const lists = Array.from({ length: KEYS }, (): number[] => []);
  for (const { n } of lines.map((line) => JSON.parse(line))) lists[n % KEYS]?.push(n);
  return lists;
}

const linesOf = (text: string): string[] => text.split('\n').slice(0, -1);

/**
 * Copies a topic to a file and to another topic, while messages come and the flow is killed. The file must have each
 * message once, and the topic at least once, in the order of its key.
 */
export async function kafkaRound(kafka: TestKafka, wanted: number): Promise<{ kills: number; records: number }> {
  const folder = mkdtempSync(path.join(tmpdir(), 'millrace-soak-'));
  const [topic, file, { brokers }] = [path.basename(folder), path.join(folder, 'all.jsonl'), kafka];
  const processors = {
    read: { type: 'KafkaRead', config: { brokers, topic, sessionTimeout: SESSION_TIMEOUT } },
    send: { type: 'KafkaWrite', config: { brokers, topic: `${topic}-copy`, key: '${kafka.key}' } },
    all: { type: 'WriteFile', config: { path: file, mode: 'append' } },
  };
  const connections = ['send', 'all'].map((to) => ({ from: 'read', to }));
  writeFileSync(path.join(folder, 'flow.json'), JSON.stringify({ millrace: 1, processors, connections }));

  const sent: string[] = [];
  const produce = async (): Promise<void> => {
    const numbers = Array.from({ length: MESSAGES_AT_ONCE }, (_, at) => sent.length + at);
    sent.push(...numbers.map((n) => `{"n":${n}}`));
    await kafka.kcat(['-P', '-t', topic, '-K|'], numbers.map((n) => `${n % KEYS}|${sent[n]}\n`).join(''));
  };
  const size = (): number => (existsSync(file) ? statSync(file).size : 0);
  const kills = Math.min(wanted, KILLS_IN_A_ROUND);
  for (let kill = 0; kill < kills; kill++) {
    for (let times = 0; times < 10; times++) await produce();
    const [before, command] = [size(), new Command(folder, ['run', 'flow.json'])];
    await until(() => size() > before, command);
    const killed = sleep(Math.random() * 200).then(command.kill);
    while (!command.isOver) await produce();
    await killed;
  }

  await produce();
  const command = new Command(folder, ['run', 'flow.json']);
  let copied: string[] = [];
  await until(async () => {
    copied = [...new Set(linesOf(await kafka.kcat(['-C', '-t', `${topic}-copy`, '-e'])))];
    return copied.length >= sent.length && size() > sent.join('\n').length;
  }, command).finally(command.kill);
  await command.ended;
  assert.deepEqual(byKey(linesOf(readFileSync(file, 'utf8'))), byKey(sent), `${file} differs`);
  assert.deepEqual(byKey(copied), byKey(sent), `The copy of ${topic} differs`);
  rmSync(folder, { recursive: true });
  return { kills, records: sent.length };
}
