import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const MILLRACE = fileURLToPath(new URL('../dist/millrace.js', import.meta.url));
const REPORT_USAGE = fileURLToPath(new URL('report-usage.cjs', import.meta.url));

export interface Usage {
  seconds: number;
  cpuSeconds: number;
  megabytes: number;
}

/** Runs a Node program from its start to its exit. `stop` is for one that does not end by itself. */
export async function measure(
  args: string[],
  cwd: string,
  node = process.execPath,
  stop?: (child: ChildProcess) => Promise<void>,
): Promise<Usage> {
  const started = performance.now();
  const child = spawn(node, ['--require', REPORT_USAGE, ...args], {
    cwd,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  const [[status], messages, report] = await Promise.all([
    once(child, 'exit'),
    text(child.stdio[2] as Readable),
    text(child.stdio[3] as Readable),
    stop?.(child),
  ]);
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0 && !child.killed) throw new Error(`${args.join(' ')} ended with status ${status}:\n${messages}`);
  const usage: NodeJS.ResourceUsage = JSON.parse(report);
  return { seconds, cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6, megabytes: usage.maxRSS / 1024 };
}

export function median<T>(items: T[], size: (item: T) => number): T {
  return items.toSorted((a, b) => size(a) - size(b))[items.length >> 1] as T;
}

export function markdownTable(header: string[], rows: string[][]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
