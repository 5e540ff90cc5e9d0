import { stringify } from '@millrace/records';
import { type Base, MEMBER, REMOVED } from '@millrace/records/batch';
import { isIndex } from '@millrace/sdk/kit/values/index-names';
import type { Restorer } from './exactness.ts';

export type FieldEdit = [name: string, json: string];

/** Most fields come back as they went in, and this tells so without making strings of them. */
function isSameText(a: Base, inA: number, b: Base, inB: number): boolean {
  const start = a.index.members[inA + 2] as number;
  const end = a.index.members[inA + 3] as number;
  const shift = (b.index.members[inB + 2] as number) - start;
  if (b.index.members[inB + 3] !== end + shift) return false;
  for (let at = start; at < end; at++) if (a.bytes[at] !== b.bytes[at + shift]) return false;
  return true;
}

const idsIn = (other: Base, own: Base): number[] => own.index.names.map((name) => other.index.nameIds.get(name) ?? -1);

/** Compares records, row for row, with what a script has made of them. */
export class Differences {
  private readonly idsBefore: number[];
  private readonly idsAfter: number[];
  private readonly wasGiven: boolean[];

  /** `given` names the fields that the script could change, unless it could change all. */
  constructor(
    readonly before: Base,
    private readonly after: Base,
    given: ReadonlySet<string> | undefined,
  ) {
    this.idsBefore = idsIn(before, after);
    this.idsAfter = idsIn(after, before);
    this.wasGiven = before.index.names.map((name) => given?.has(name) ?? true);
  }

  /** Whether setting and removing fields can give the result's order: the kept ones as they were, and then the new. */
  keepsOrder(row: number): boolean {
    const { members, firstMember, names } = this.after.index;
    const first = firstMember[row] as number;
    let last = -1;
    for (let at = first; at < (firstMember[row + 1] as number); at += MEMBER) {
      const was = this.before.member(row, this.idsBefore[members[at] as number] as number);
      // An order that JavaScript has imposed is not the script's.
      if (was >= 0 && was < last) return isIndex(names[members[first] as number] as string);
      last = was < 0 ? Number.POSITIVE_INFINITY : was;
    }
    return true;
  }

  /** With `isInPlace` the result is the object that the script got, so it says nothing of the other fields. */
  edits(row: number, isInPlace: boolean, restorer: Restorer): FieldEdit[] {
    const { before, after } = this;
    const edits: FieldEdit[] = [];
    const [old, now] = [before.index, after.index];
    for (let at = old.firstMember[row] as number; at < (old.firstMember[row + 1] as number); at += MEMBER) {
      const id = old.members[at] as number;
      const isGone = (this.wasGiven[id] || !isInPlace) && after.member(row, this.idsAfter[id] as number) < 0;
      if (isGone) edits.push([old.names[id] as string, REMOVED]);
    }
    for (let at = now.firstMember[row] as number; at < (now.firstMember[row + 1] as number); at += MEMBER) {
      const id = now.members[at] as number;
      const was = before.member(row, this.idsBefore[id] as number);
      if (was >= 0 && isSameText(before, was, after, at)) continue;
      const name = now.names[id] as string;
      const value = was < 0 ? undefined : before.value(was);
      const exact = stringify(restorer.restore(after.value(at), value, name));
      if (value === undefined || exact !== stringify(value)) edits.push([name, exact]);
    }
    return edits;
  }
}
