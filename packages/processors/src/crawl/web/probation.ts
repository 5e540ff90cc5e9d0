import type { Page } from './fetcher.ts';
import type { Host } from './frontier.ts';

/** How many further answers of its host a changed page waits for. */
const WAIT_ANSWERS = 20;
const MAX_CHARACTERS = 32 * 2 ** 20;
const SUSPICIOUS_PAGES = 5;

/** Pages of one host that have just answered with one and the same content. */
export interface Lookalikes {
  host: Host;
  pages: [id: string, page: Page][];
  /** What those of them that were delivered used to be. */
  formerSignatures: Set<string>;
  until: number;
}

const sizeOf = ({ content: { body } }: Page): number => (typeof body === 'string' ? body : JSON.stringify(body)).length;

/**
 * Keeps changed pages back for a moment, since the first page to show a maintenance notice looks like any update.
 * They stay in the frontier meanwhile, so a crash only has them fetched again.
 */
export class Probation {
  private readonly groups = new Map<string, Lookalikes>();
  private characters = 0;

  get isEmpty(): boolean {
    return this.groups.size === 0;
  }

  /** Answers whether it is kept back. `former` is the signature that a delivered page no longer has. */
  offer(host: Host, id: string, page: Page, former: string | undefined): boolean {
    const key = host.origin + page.content.signature;
    let group = this.groups.get(key);
    if (!group && former === undefined) return false;
    group ??= { host, pages: [], formerSignatures: new Set(), until: 0 };
    this.groups.set(key, group);
    group.pages.push([id, page]);
    if (former !== undefined) {
      group.formerSignatures.add(former);
      group.until = host.answers + WAIT_ANSWERS;
    }
    this.characters += sizeOf(page);
    return true;
  }

  /** Takes out the groups that need wait no longer, or all. */
  *ripe(all: boolean): Iterable<Lookalikes & { isNotice: boolean }> {
    for (const [key, group] of this.groups) {
      const { size } = group.formerSignatures;
      // A small site has too few pages for the count, but then it shows nothing else.
      const isNotice = size >= SUSPICIOUS_PAGES || (all && size > 1 && group.pages.length === group.host.answers);
      if (!all && !isNotice && group.host.answers < group.until && this.characters <= MAX_CHARACTERS) continue;
      this.groups.delete(key);
      for (const [, page] of group.pages) this.characters -= sizeOf(page);
      yield { ...group, isNotice };
    }
  }
}
