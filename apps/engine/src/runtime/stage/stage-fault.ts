import type { Remedy } from '@millrace/flow/api';
import { Fault } from '@millrace/sdk';

/** System errors that go away without anyone changing the flow. */
const PASSING_CODES = new Set(['ENOSPC', 'EDQUOT', 'EMFILE', 'ENFILE', 'EAGAIN', 'EBUSY']);

export const WORKER_STOPPED = 'worker_stopped';
/** Refusals of what would have used up the memory. Fewer records at a time get past them, or find the one to blame. */
export const OVERLOADS = new Set(['batch_too_large', 'record_too_complex']);

export interface FaultReport {
  processor: string;
  code: string;
  message: string;
  passing: boolean;
  remedy?: Remedy | undefined;
}

/** A Fault, with the processor that met it. */
export class StageFault extends Error {
  constructor(readonly report: FaultReport) {
    super(report.message);
  }

  static from(error: unknown, processor: string): StageFault {
    if (error instanceof StageFault) return error;
    const message = error instanceof Error ? error.message : String(error);
    if (error instanceof Fault) {
      const { code, passing, remedy } = error;
      return new StageFault({ processor, code, message, passing, remedy });
    }
    const { code = 'unexpected' } = (error ?? {}) as { code?: unknown };
    const passing = PASSING_CODES.has(String(code)) || OVERLOADS.has(String(code));
    return new StageFault({ processor, code: String(code), message, passing });
  }
}

/** Runs a processor's code, and names that processor in whatever it throws. */
export async function blame<T>(processor: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw StageFault.from(error, processor);
  }
}
