import { INPUT, OUTPUT, SUB_FLOW } from '@millrace/flow';
import { defineProcessor, Fault, jsonObject, type ProcessorDefinition, setting } from '@millrace/sdk';
import { z } from 'zod';

function unattached(port: string): Fault {
  const advice = 'Use this flow as a step in another, or run it with runFlow from a program.';
  return new Fault('port_not_attached', `Nothing is attached to this ${port}. ${advice}`);
}

const input = defineProcessor({
  type: INPUT,
  effects: 'none',
  icon: 'log-in',
  summary: 'Takes records from the flow or program that runs this one.',
  description:
    "Its id is the input's name. Records come from a connection to a SubFlow step, from `runFlow`, or from a test. " +
    'A flow with an Input does not run by itself.',
  keywords: ['port', 'sub-flow', 'subflow', 'entry', 'Input Port'],
  relationships: { success: 'The records that were passed in.' },
  records(_, { sampling }) {
    if (sampling) return [];
    throw unattached('input');
  },
});

const output = defineProcessor({
  type: OUTPUT,
  form: 'sink',
  effects: 'none',
  icon: 'log-out',
  summary: 'Hands records to the flow or program that runs this one.',
  description:
    "Its id is the output's name, which is a relationship of the SubFlow step. A flow with an Output does not run " +
    'by itself.',
  keywords: ['port', 'sub-flow', 'subflow', 'return', 'Output Port'],
  relationships: { success: 'The records that were handed over.' },
  start() {
    throw unattached('output');
  },
});

const subFlow = defineProcessor({
  type: SUB_FLOW,
  form: 'step',
  category: 'route',
  effects: 'none',
  icon: 'workflow',
  summary: 'Runs another flow as one step.',
  description:
    "Records enter at the other flow's Input, and each of its Outputs is a relationship here. Its processors run " +
    'as part of this flow, under ids such as `step/trim`, with queues, state and history of their own for each step.',
  keywords: ['subflow', 'include', 'reuse', 'call', 'Process Group', 'Execute Workflow'],
  keySettings: ['flow'],
  config: z.strictObject({
    // Not a filePath: it is read when the flow is prepared, and never by a run.
    flow: setting(z.string().min(1), 'Flow', 'The flow file, such as clean.json.'),
    parameters: setting(jsonObject().optional(), 'Parameters', "Values for the other flow's parameters."),
  }),
  relationships: {
    failure: 'Records that fail inside and go nowhere there. Unconnected, they are held where they failed.',
  },
  // A step is replaced by its flow before a run. What is left of this type marks the ports, where records just pass.
  start: () => ({ onBatch() {} }),
});

export const subFlowProcessors: ProcessorDefinition[] = [subFlow, input, output];
