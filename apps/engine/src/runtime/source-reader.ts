import type { Chunk, SourceDefinition } from '@millrace/processors';
import type { Ledger, SourceProgress } from './ledger.ts';
import type { Pipeline } from './pipeline.ts';

/** Feeds a source's chunks into its stage's pipeline, one request at a time. */
export class SourceReader {
  /** Settles when the request under way has been answered. */
  pending: Promise<void> | undefined;
  private firing: { chunks: AsyncIterator<Chunk>; progress: SourceProgress } | undefined;
  /** The end of a firing waits to be committed. */
  private ending = false;
  private readonly aborter = new AbortController();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly ledger: Ledger,
    private readonly onChange: () => void,
    private readonly onCommitted: () => void,
  ) {}

  /** Asks for the next chunk, if the source has any left in this run. */
  request(): void {
    const progress = this.ledger.sources.get(this.pipeline.program.head.node.id);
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
      const context = { ...pipeline.program.contexts.of(node.id), signal, position, previousPosition, sampling: false };
      const chunks = (definition as SourceDefinition<unknown>).read(config, context)[Symbol.asyncIterator]();
      this.firing = { chunks, progress: committed };
    }
    const { firing } = this;
    const next = await firing.chunks.next();
    if (!next.done) {
      const { position, ...chunk } = next.value;
      firing.progress = { ...firing.progress, position };
      pipeline.submit({ input: { chunk }, sources: [[node.id, firing.progress]], onCommitted: this.onCommitted });
    } else if (!this.aborter.signal.aborted) {
      // A source that ends because it was stopped has not read everything.
      this.firing = undefined;
      this.ending = true;
      const onCommitted = (): void => {
        this.ending = false;
        this.onCommitted();
      };
      pipeline.submit({ sources: [[node.id, { ...firing.progress, done: true }]], onCommitted });
    }
  }
}
