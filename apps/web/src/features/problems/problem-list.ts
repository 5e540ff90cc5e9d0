import type { Problem } from '@millrace/flow';
import type { FlowStatus, Notice } from '@millrace/flow/api';

/** One line of the Problems tab. */
export type ProblemLine = { id: string; severity: Problem['severity']; count: number } & (
  | { kind: 'validation'; problem: Problem }
  | { kind: 'notice'; processor: string; notice: Notice }
  | { kind: 'held'; processor: string }
);

/** The draft's problems, and those of the running flow: errors first, each repeat counted on its first line. */
export function problemLines(problems: Problem[], status: FlowStatus | undefined): ProblemLine[] {
  const lines = new Map<string, ProblemLine>();
  for (const problem of problems) {
    const id = JSON.stringify([problem.path.slice(0, 2), problem.message]);
    const line = lines.get(id) ?? { kind: 'validation', id, severity: problem.severity, count: 0, problem };
    lines.set(id, { ...line, count: line.count + 1 });
  }
  const running = Object.entries(status?.processors ?? {}).flatMap(([processor, { held, notices }]): ProblemLine[] => [
    ...(held > 0 ? [{ kind: 'held', id: `${processor}!`, severity: 'error', count: held, processor } as const] : []),
    ...notices.map((notice) => {
      const { severity, count, code } = notice;
      return { kind: 'notice', id: `${processor}!${severity} ${code}`, severity, count, processor, notice } as const;
    }),
  ]);
  return [...lines.values(), ...running].sort(
    (a, b) => Number(a.severity !== 'error') - Number(b.severity !== 'error'),
  );
}
