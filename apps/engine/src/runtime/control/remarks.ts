import type { Notice } from '@millrace/flow/api';
import type { Deployment } from '../plan/deployment.ts';
import type { Remark } from '../stage/contexts.ts';

/** Passes on what processors say: without secrets, and each thing once. */
export class Remarks {
  private readonly said = new Set<string>();
  private readonly information = new Map<string, string>();
  private readonly warnings = new Map<string, Map<string, Notice>>();

  constructor(private readonly print: (line: string) => void) {}

  add({ kind, processor, code = '', message }: Remark, deployment: Deployment): void {
    const text = deployment.redact(message);
    if (kind === 'log') this.print(text);
    else if (kind === 'inform') {
      this.information.set(processor, text);
      this.once(text);
    } else {
      const notices = this.warnings.get(processor) ?? new Map<string, Notice>();
      const count = (notices.get(code)?.count ?? 0) + 1;
      notices.set(code, { severity: 'warning', code, message: text, count, time: new Date().toISOString() });
      this.warnings.set(processor, notices);
      if (count === 1) this.print(`Warning from ${deployment.label(processor)}: ${text} [${code}]`);
    }
  }

  of(processor: string): Notice[] {
    return [...(this.warnings.get(processor)?.values() ?? [])];
  }

  latest(processor: string): string | undefined {
    return this.information.get(processor);
  }

  withdraw(processor: string, code: string): void {
    this.warnings.get(processor)?.delete(code);
  }

  /** Warnings that still apply will be given again. */
  clearWarnings(): void {
    this.warnings.clear();
  }

  private once(line: string): void {
    if (!this.said.has(line)) this.print(line);
    this.said.add(line);
  }
}
