import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { parseJson } from '@millrace/records';
import { sequence } from '@millrace/records/languages';
import { Fault } from '@millrace/sdk';
import { loadPlugins } from '../../library/plugins.ts';
import type { StagePlan } from '../plan/plan.ts';
import { movable } from '../stage/buffers.ts';
import type { Host } from '../stage/contexts.ts';
import { Program } from '../stage/program.ts';
import { StageFault } from '../stage/stage-fault.ts';
import type { Task } from '../stage/task.ts';
import type { FromWorker, ToWorker } from './worker-protocol.ts';

sequence.cell = workerData.sequence;

const registry = await loadPlugins(workerData.plugins);
const port = parentPort as MessagePort;
const programs = new Map<number, Program>();
const defaultRequests = new Map<number, (answer: ToWorker & { type: 'default' }) => void>();
let lastRequest = 0;

function send(message: FromWorker, moved: ArrayBuffer[] = []): void {
  port.postMessage(message, moved);
}

function hostOf(stage: number): Host {
  return {
    writeCounts: workerData.writeCounts,
    remark: (remark) => send({ type: 'remark', stage, remark }),
    defaultOf: (name) =>
      new Promise((resolve, reject) => {
        defaultRequests.set(++lastRequest, ({ value, fault }) =>
          fault ? reject(new Fault(fault.code, fault.message, fault)) : resolve(value as string),
        );
        send({ type: 'default', stage, request: lastRequest, name });
      }),
  };
}

async function open(stage: number, plan: string): Promise<void> {
  const program = new Program(parseJson(plan) as unknown as StagePlan, registry, hostOf(stage));
  programs.set(stage, program);
  // A step that cannot start says so again when a task reaches it.
  await program.start().catch(() => {});
  send({ type: 'opened', stage });
}

async function run(program: Program, task: Task): Promise<void> {
  try {
    const result = await program.run(task);
    const moved = result.payloads.map(({ payload }) => {
      payload.bytes = movable(payload.bytes);
      return payload.bytes.buffer as ArrayBuffer;
    });
    for (const base of result.bases) {
      base.entry = movable(base.entry);
      moved.push(base.entry.buffer as ArrayBuffer);
    }
    send({ type: 'done', task: task.id, result }, moved);
  } catch (error) {
    send({ type: 'failed', task: task.id, fault: StageFault.from(error, program.head.node.id).report });
  }
}

port.on('message', (message: ToWorker) => {
  switch (message.type) {
    case 'open':
      return void open(message.stage, message.plan);
    case 'run':
      return void run(programs.get(message.stage) as Program, message.task);
    case 'close':
      void programs.get(message.stage)?.close();
      return void programs.delete(message.stage);
    case 'default':
      defaultRequests.get(message.request)?.(message);
      return void defaultRequests.delete(message.request);
  }
});
