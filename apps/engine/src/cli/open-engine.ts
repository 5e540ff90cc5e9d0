import { existsSync } from 'node:fs';
import type { Registry } from '@millrace/sdk';
import type { ClusterSettings } from '../cluster/settings.ts';
import { Engine } from '../engine.ts';
import { say } from '../log.ts';

/** The options that every command takes, already parsed. */
export interface CommonOptions extends Partial<ClusterSettings> {
  data: string;
  historySize: number;
  historyAge: number;
  /** Given if `--plugin` adds to the built-in types. */
  registry?: Registry;
}

/** The build puts every chunk of the command line in one folder with it. */
export const THREAD_SCRIPT = new URL('./worker.js', import.meta.url);

/** Whether anything can have been stored, so that a command which only reads need make no data folder. */
export function hasStorage({ data, state }: CommonOptions): boolean {
  return Boolean(state) || existsSync(data);
}

export async function openEngine(options: CommonOptions, { isLasting = false } = {}): Promise<Engine> {
  const { data, historySize, historyAge, registry, nats, state } = options;
  const cluster =
    nats && state
      ? await (await import('../cluster/cluster.ts')).Cluster.connect({ ...options, nats, state })
      : undefined;
  const history = { bytes: historySize, ms: historyAge };
  return new Engine({ data, history, print: say, isLasting, registry, cluster, workerScript: THREAD_SCRIPT });
}

export async function withEngine<T>(options: CommonOptions, use: (engine: Engine) => Promise<T>): Promise<T> {
  const engine = await openEngine(options);
  try {
    return await use(engine);
  } finally {
    await engine.close();
  }
}
