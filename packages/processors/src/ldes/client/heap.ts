type Entry<Item> = [rank: number, arrival: number, item: Item];

/** Items by rank, lowest first, then by `compare`, then in the order they came. */
export class Heap<Item> {
  private readonly entries: Entry<Item>[] = [];
  private arrivals = 0;

  constructor(private readonly compare: (a: Item, b: Item) => number = () => 0) {}

  /** Infinity if it is empty. */
  get lowestRank(): number {
    return this.entries[0]?.[0] ?? Number.POSITIVE_INFINITY;
  }

  /** The next item, and some that come soon after it. */
  upcoming(count: number): Item[] {
    return this.entries.slice(0, count).map(([, , item]) => item);
  }

  push(rank: number, item: Item): void {
    let at = this.entries.push([rank, this.arrivals++, item]) - 1;
    while (at > 0 && this.swapIfBefore(at, (at - 1) >> 1)) at = (at - 1) >> 1;
  }

  pop(): Item | undefined {
    const { entries } = this;
    const [first, last] = [entries[0], entries.pop()];
    if (last && entries.length > 0) entries[0] = last;
    for (let at = 0, child = 1; child < entries.length; at = child, child = 2 * at + 1) {
      if (child + 1 < entries.length && this.isBefore(child + 1, child)) child++;
      if (!this.swapIfBefore(child, at)) break;
    }
    return first?.[2];
  }

  private isBefore(one: number, other: number): boolean {
    const [a, b] = [this.entries[one], this.entries[other]] as [Entry<Item>, Entry<Item>];
    return a[0] < b[0] || (a[0] === b[0] && (this.compare(a[2], b[2]) || a[1] - b[1]) < 0);
  }

  private swapIfBefore(one: number, other: number): boolean {
    if (!this.isBefore(one, other)) return false;
    const { entries } = this;
    [entries[one], entries[other]] = [entries[other] as Entry<Item>, entries[one] as Entry<Item>];
    return true;
  }
}
