import type { Value } from '../value.ts';
import { Base } from './base.ts';
import type { Batch } from './batch.ts';
import { MEMBER } from './scanner.ts';

/** A top-level field whose text differs. Undefined is where it is absent. */
export type Difference = [name: string, before: Value | undefined, after: Value | undefined];

/** Most fields come back as they went in, and this tells so without making strings of them. */
function isSameText(a: Base, inA: number, b: Base, inB: number): boolean {
  const start = a.index.members[inA + 2]!;
  const end = a.index.members[inA + 3]!;
  const shift = b.index.members[inB + 2]! - start;
  if (b.index.members[inB + 3] !== end + shift) return false;
  for (let at = start; at < end; at++) if (a.bytes[at] !== b.bytes[at + shift]) return false;
  return true;
}

const idsIn = (other: Base, own: Base): number[] => own.index.names.map((name) => other.index.nameIds.get(name) ?? -1);

/** Compares each record of a batch with a new version of it, and decodes only the fields that differ. */
export class Differences {
  private readonly before: Base;
  private readonly after: Base;
  private readonly idsBefore: number[];
  private readonly idsAfter: number[];

  /** `texts` has a line of JSON for each record. */
  constructor(batch: Pick<Batch, 'size'>, texts: readonly string[]) {
    this.before = (batch as Batch).toBase();
    this.after = new Base(Buffer.from(texts.join('\n')));
    this.idsBefore = idsIn(this.before, this.after);
    this.idsAfter = idsIn(this.after, this.before);
  }

  /** The new versions that are no valid records. */
  get problems(): readonly { row: number; reason: string }[] {
    return this.after.index.problems;
  }

  textBefore(index: number): string {
    return this.before.line(index).toString();
  }

  /** Whether setting and removing fields can give the new order: the kept ones as they were, and then the new. */
  keepsOrder(index: number): boolean {
    const { members, firstMember } = this.after.index;
    let last = -1;
    for (let at = firstMember[index]!; at < firstMember[index + 1]!; at += MEMBER) {
      const was = this.before.member(index, this.idsBefore[members[at]!]!);
      if (was >= 0 && was < last) return false;
      last = was < 0 ? Number.POSITIVE_INFINITY : was;
    }
    return true;
  }

  /** The removed fields, of all or of these, and then the changed and the new. Removed ones are not decoded. */
  of(index: number, removable?: ReadonlySet<string>): Difference[] {
    const { before, after } = this;
    const found: Difference[] = [];
    const [old, now] = [before.index, after.index];
    for (let at = old.firstMember[index]!; at < old.firstMember[index + 1]!; at += MEMBER) {
      const name = old.names[old.members[at]!]!;
      if ((removable?.has(name) ?? true) && after.member(index, this.idsAfter[old.members[at]!]!) < 0)
        found.push([name, undefined, undefined]);
    }
    for (let at = now.firstMember[index]!; at < now.firstMember[index + 1]!; at += MEMBER) {
      const was = before.member(index, this.idsBefore[now.members[at]!]!);
      if (was >= 0 && isSameText(before, was, after, at)) continue;
      found.push([now.names[now.members[at]!]!, was < 0 ? undefined : before.value(was), after.value(at)]);
    }
    return found;
  }
}
