import type { SourceContext, State } from '@millrace/sdk';
import { digest } from '@millrace/sdk/kit/values/value-key';

const FIRING = 'firing';

/** A page that has to be fetched in each pass. It has an ETag once all that it then had is emitted. */
export type OpenPage = { url: string; bound: number; etag?: string };
type ReadPage = OpenPage & { firing?: number };

/** What has been read of a stream. A change is committed with the next chunk. */
export class Progress {
  private constructor(
    private readonly state: State,
    /** Keeps streams apart, should the URL change. */
    private readonly scope: string,
    /** Counts the source's starts. It is the position of every chunk, and marks what was done in this one. */
    readonly firing: number,
  ) {}

  static async load(url: string, { state, position, previousPosition }: SourceContext): Promise<Progress> {
    const latest = Number((await state.get(FIRING)) ?? 0);
    const progress = new Progress(state, digest(url).slice(0, 8), Number(position ?? latest + 1));
    // The engine forgets the position of a run that was given up, along with the records in its queues.
    const trusted = Number(previousPosition ?? 0);
    if (position === undefined && latest > trusted) await progress.forgetAfter(trusted);
    state.set(FIRING, progress.firing);
    return progress;
  }

  async *openPages(): AsyncIterable<OpenPage> {
    for await (const [, page] of this.state.entries(`open ${this.scope} `)) yield page as OpenPage;
  }

  async isClosed(url: string): Promise<boolean> {
    return (await this.state.get(this.key('closed', url))) !== undefined;
  }

  open(page: OpenPage): void {
    this.state.set(this.key('open', page.url), { ...page, firing: this.firing });
  }

  close({ url, bound }: OpenPage): void {
    this.drop(url);
    this.state.set(this.key('closed', url), { url, bound, firing: this.firing });
  }

  drop(url: string): void {
    this.state.delete(this.key('open', url));
  }

  async hasEmitted(member: string): Promise<boolean> {
    return (await this.state.get(this.key('member', member))) !== undefined;
  }

  noteEmitted(member: string): void {
    this.state.set(this.key('member', member), this.firing);
  }

  private key(kind: 'open' | 'closed' | 'member', id: string): string {
    return `${kind} ${this.scope} ${digest(id)}`;
  }

  private async forgetAfter(trusted: number): Promise<void> {
    const { state } = this;
    for await (const [key, firing] of state.entries('member ')) if (Number(firing) > trusted) state.delete(key);
    for (const prefix of ['open ', 'closed ']) {
      for await (const [key, page] of state.entries(prefix)) {
        const { url, bound, firing = 0 } = page as ReadPage;
        if (firing <= trusted) continue;
        state.delete(key);
        state.set(`open ${key.slice(prefix.length)}`, { url, bound });
      }
    }
  }
}
