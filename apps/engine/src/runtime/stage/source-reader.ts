import type { StateChanges } from '../commit/durable-state.ts';
import type { SourceProgress } from '../runs/run.ts';
import type { Isolation } from './isolation.ts';
import type { Pipeline, StageEnvironment, Work } from './pipeline.ts';

/** Feeds a source's chunks into its stage's pipeline, one request at a time. */
export class SourceReader {
  /** Settles when the request under way has been answered. */
  pending: Promise<void> | undefined;
  /** How far the firing under way has been read. */
  private progress: SourceProgress | undefined;
  /** The end of a firing waits to be committed. */
  private ending = false;
  private isStopped = false;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly environment: StageEnvironment,
    private readonly isolation: Isolation,
    private readonly onChange: () => void,
    private readonly onCommitted: () => void,
  ) {}

  /** Asks for the next chunk, if the source has any left in this run. */
  request(): void {
    const progress = this.environment.ledger.sources.get(this.pipeline.program.head.node.id);
    if (this.pending || this.ending || !progress || progress.done) return;
    this.pending = this.read(this.progress ?? progress)
      .catch((error) => {
        if (!this.isStopped) this.pipeline.fail(error);
      })
      .finally(() => {
        this.pending = undefined;
        this.onChange();
      });
  }

  stop(): void {
    this.isStopped = true;
    this.pipeline.singleton.stop();
  }

  private async read(progress: SourceProgress): Promise<void> {
    const { singleton, program } = this.pipeline;
    const { id } = program.head.node;
    const { chunk, onHandled, changes } = await singleton.read(progress);
    if (chunk) {
      const { position, ...input } = chunk;
      this.progress = { ...progress, position };
      const work = this.withState({ input: { chunk: input }, sources: [[id, this.progress]], onHandled }, changes);
      this.pipeline.submit(this.isolation.isOn ? await this.isolation.watch(work) : work);
    } else {
      this.progress = undefined;
      this.ending = true;
      const onCommitted = (): void => {
        this.ending = false;
      };
      this.pipeline.submit(this.withState({ sources: [[id, { ...progress, done: true }]], onCommitted }, changes));
    }
  }

  private withState(work: Work, { writes, committed }: StateChanges): Work {
    const onCommitted = (): void => {
      this.onCommitted();
      committed();
      work.onCommitted?.();
    };
    return { ...work, writes, onCommitted };
  }
}
