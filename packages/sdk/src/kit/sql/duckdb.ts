import type { DuckDBConnection } from '@duckdb/node-api';

export interface DuckDbOptions {
  /** Stops the statement under way. */
  signal?: AbortSignal;
  /** Where it spills what does not fit its memory. Without it, it fails instead. */
  spillTo?: string;
  memoryBytes?: number;
  threads?: number;
}

export interface DuckDb {
  connection: DuckDBConnection;
  close(): void;
}

const INTERRUPT_MS = 50;
const DEFAULT_MEMORY_BYTES = 192 * 2 ** 20;

export const sqlText = (text: string): string => `'${text.replaceAll("'", "''")}'`;
export const sqlName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** From the signal on, stops every statement, until its result is called. DuckDB forgets an interrupt that comes early. */
export function interruptOn(signal: AbortSignal, connection: DuckDBConnection): () => void {
  const timer = setInterval(() => signal.aborted && connection.interrupt(), INTERRUPT_MS).unref();
  return () => clearInterval(timer);
}

/** An empty database in memory, which never installs or loads an extension. The library is loaded only now. */
export async function openDuckDb({
  signal,
  spillTo = '',
  memoryBytes = DEFAULT_MEMORY_BYTES,
  threads,
}: DuckDbOptions = {}): Promise<DuckDb> {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    allow_community_extensions: 'false',
    memory_limit: `${memoryBytes}B`,
    temp_directory: spillTo,
    ...(threads && { threads: `${threads}` }),
  });
  const connection = await instance.connect();
  const unwatch = signal && interruptOn(signal, connection);
  return {
    connection,
    close() {
      unwatch?.();
      connection.closeSync();
      instance.closeSync();
    },
  };
}
