import { heldQueue } from '@millrace/flow';
import { type JsonObject, parseJson } from '@millrace/records';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import { harmless } from '../wording.ts';
import type { Failure, Report } from './run-types.ts';

/** The latest run's totals, resumes included. */
export async function reportOf(controller: FlowController): Promise<Report> {
  const { processors } = await controller.status();
  const ledger = await controller.ledger();
  const counts = controller.deployment.graph.order().map((id) => {
    const { in: taken = 0, out = {}, counters = {} } = processors[id] ?? {};
    return [id, { in: taken, out, counters }];
  });
  return { processors: Object.fromEntries(counts), failed: ledger.heldIn(ledger.run?.number ?? 0) };
}

/** Where a failure happened and why, on one line. */
export function failureLine(processor: string, attributes: Record<string, string>): string {
  const { 'file.name': file, 'file.line': line, 'error.message': message = '', 'error.code': code } = attributes;
  const origin = file === undefined || message.includes(file) ? '' : `${file}${line ? ` line ${line}` : ''}: `;
  return harmless(`${processor}: ${origin}${message} [${code}]`);
}

/** What the latest run left held. */
export async function* heldFailures(controller: FlowController): AsyncIterable<Failure> {
  const ledger = await controller.ledger();
  const holders = controller.deployment.graph.order().filter((id) => ledger.total(heldQueue(id)).count > 0);
  for (const processor of holders) {
    for await (const { record, attributes } of controller.records(heldQueue(processor), { run: ledger.run?.number })) {
      const { 'error.code': code = '', 'error.message': message = '' } = attributes;
      yield { processor, code, message, record: parseJson(record) as JsonObject, attributes };
    }
  }
}
