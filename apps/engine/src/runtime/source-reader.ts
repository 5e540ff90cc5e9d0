import type { Chunk, SourceDefinition } from '@millrace/processors';
import { DurableState } from './durable-state.ts';
import type { Pipeline, StageEnvironment, Work } from './pipeline.ts';
import type { SourceProgress } from './run.ts';

/** Feeds a source's chunks into its stage's pipeline, one request at a time. */
export class SourceReader {
  /** Settles when the request under way has been answered. */
  pending: Promise<void> | undefined;
  private firing: { chunks: AsyncIterator<Chunk>; progress: SourceProgress } | undefined;
  /** The end of a firing waits to be committed. */
  private ending = false;
  private readonly state: DurableState;
  private readonly aborter = new AbortController();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly environment: StageEnvironment,
    private readonly onChange: () => void,
    private readonly onCommitted: () => void,
  ) {
    this.state = new DurableState(environment.storage, pipeline.program.head.node.id);
  }

  /** Asks for the next chunk, if the source has any left in this run. */
  request(): void {
    const progress = this.environment.ledger.sources.get(this.pipeline.program.head.node.id);
    if (this.pending || this.ending || !progress || progress.done) return;
    this.pending = this.read(progress)
      .catch((error) => {
        if (!this.aborter.signal.aborted) this.pipeline.fail(error);
      })
      .finally(() => {
        this.pending = undefined;
        this.onChange();
      });
  }

  stop(): void {
    this.aborter.abort();
    this.firing?.chunks.return?.().catch(() => {});
  }

  private async read(committed: SourceProgress): Promise<void> {
    const { pipeline } = this;
    const { node, definition, config } = pipeline.program.head;
    if (!this.firing) {
      const { position, previousPosition } = committed;
      const { signal } = this.aborter;
      const context = {
        ...pipeline.program.contexts.of(node.id),
        signal,
        state: this.state,
        run: node.run,
        position,
        previousPosition,
        sampling: false,
      };
      const chunks = (definition as SourceDefinition<unknown>).read(config, context)[Symbol.asyncIterator]();
      this.firing = { chunks, progress: committed };
    }
    const { firing } = this;
    const next = await firing.chunks.next();
    if (!next.done) {
      const { position, onCommitted, ...chunk } = next.value;
      firing.progress = { ...firing.progress, position };
      this.submit({ input: { chunk }, sources: [[node.id, firing.progress]], onCommitted });
    } else if (!this.aborter.signal.aborted) {
      // A source that ends because it was stopped has not read everything.
      this.firing = undefined;
      this.ending = true;
      const onCommitted = (): void => {
        this.ending = false;
      };
      this.submit({ sources: [[node.id, { ...firing.progress, done: true }]], onCommitted });
    }
  }

  /** The state is taken now: the source runs ahead, and what it sets next belongs to a later chunk. */
  private submit(work: Work): void {
    const { writes, committed } = this.state.take();
    const onCommitted = (): void => {
      committed();
      this.onCommitted();
      work.onCommitted?.();
    };
    this.pipeline.submit({ ...work, writes, onCommitted });
  }
}
