import { emptyFlow, type Flow } from '@millrace/flow';

const LINES = 25;
const LENGTH = 20;

export const largeFlowId = (line: number, step: number): string => `line-${String(line).padStart(2, '0')}-step-${step}`;

/** 500 processors and 700 connections: 25 lines, each fed every second, in which some failures skip a step. */
export function largeFlow(): Flow {
  const flow = emptyFlow('Large flow');
  for (let line = 1; line <= LINES; line++) {
    for (let step = 1; step <= LENGTH; step++) {
      const id = largeFlowId(line, step);
      const name = `Line ${line} step ${step}`;
      flow.processors[id] =
        step === 1
          ? { type: 'GenerateRecords', name, config: { records: [{ line }], count: 10 }, schedule: { every: '1s' } }
          : { type: 'Merge', name, config: { fields: { step } }, ...(step === LENGTH && { discard: ['success'] }) };
      if (step > 1) flow.connections.push({ from: largeFlowId(line, step - 1), to: id });
      if (step > 1 && step < LENGTH - 1 && step % 2 === 0) {
        flow.connections.push({ from: id, to: largeFlowId(line, step + 2), relationships: ['failure'] });
      }
    }
  }
  return flow;
}
