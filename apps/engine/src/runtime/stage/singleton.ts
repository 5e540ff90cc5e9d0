import type { Json } from '@millrace/records';
import type { Chunk, SourceDefinition } from '@millrace/sdk';
import type { DurableState, StateChanges } from '../commit/durable-state.ts';
import type { Program } from './program.ts';
import type { Task, TaskResult } from './task.ts';

export interface Computed extends TaskResult {
  changes?: StateChanges;
}

export interface Reading {
  /** Absent at the source's end. */
  chunk?: Omit<Chunk, 'onCommitted' | 'onHandled'>;
  /** Only from a source in this thread. */
  onHandled?: Chunk['onHandled'];
  changes: StateChanges;
}

export interface Positions {
  position?: Json;
  previousPosition?: Json;
}

/** What of a stage must be alone: a source's reading, a stateful step or a sink. It commits nothing itself. */
export interface Singleton {
  /** Answers how often its timer is due, if it has one. */
  start(): Promise<number | undefined>;
  run(task: Task): Promise<Computed>;
  /** A source's next chunk. A firing's first call says where it begins. */
  read(from: Positions): Promise<Reading>;
  /** What is under way may still be committed, and nothing more begins. */
  stop(): void;
  /** Abandons what is under way. */
  abort(): void;
  close(): Promise<void>;
}

/** A singleton in this thread. */
export class LocalSingleton implements Singleton {
  private chunks: AsyncIterator<Chunk> | undefined;
  private readonly aborter = new AbortController();

  constructor(
    private readonly program: Program,
    private readonly state: DurableState,
  ) {}

  async start(): Promise<number | undefined> {
    return (await this.program.instance(this.program.head))?.timerMs;
  }

  async run(task: Task): Promise<Computed> {
    return { ...(await this.program.run(task)), changes: this.state.take() };
  }

  async read({ position, previousPosition }: Positions): Promise<Reading> {
    const { program, state } = this;
    const { signal } = this.aborter;
    if (!this.chunks) {
      const { node, definition, config } = program.head;
      const positions = { position, previousPosition };
      const context = {
        ...program.contexts.of(node.id),
        ...positions,
        signal,
        state,
        run: node.run,
        sampling: false,
        isOwnOutput: program.contexts.ownOutputs(),
      };
      this.chunks = (definition as SourceDefinition<unknown>).read(config, context)[Symbol.asyncIterator]();
    }
    const next = await this.chunks.next();
    // The state is taken now: the source runs ahead, and what it sets next belongs to a later chunk.
    const changes = state.take();
    if (next.done) {
      // A source that ends because it was stopped has not read everything.
      signal.throwIfAborted();
      this.chunks = undefined;
      return { changes };
    }
    const { onCommitted, onHandled, ...chunk } = next.value;
    const committed = (): void => {
      changes.committed();
      onCommitted?.();
    };
    return { chunk, onHandled, changes: { writes: changes.writes, committed } };
  }

  stop(): void {
    if (this.aborter.signal.aborted) return;
    this.aborter.abort();
    this.program.head.instance?.then((step) => step.onStopping?.()).catch(() => {});
  }

  abort(): void {
    this.stop();
    this.program.contexts.abort();
  }

  /** A source is closed only now, so that it can still be told of its last commits. */
  async close(): Promise<void> {
    await Promise.allSettled([this.chunks?.return?.(), this.program.close()]);
  }
}
