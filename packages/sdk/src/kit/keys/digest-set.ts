import { hash } from 'node:crypto';

const DIGEST_BYTES = 8;

const digestOf = (text: string): string => hash('sha1', text).slice(0, 2 * DIGEST_BYTES);

/** Texts as 8 bytes each, in base64, to be kept in a processor's state. */
export function packDigests(texts: string[]): string {
  return Buffer.from(texts.map(digestOf).join(''), 'hex').toString('base64');
}

export function digestCount(packed: string): number {
  return Buffer.byteLength(packed, 'base64') / DIGEST_BYTES;
}

/** Tells whether a text is among many, with 8 bytes of memory for each. */
export class DigestSet {
  private readonly sorted: BigUint64Array;

  constructor(packs: string[] = []) {
    const bytes = Buffer.concat(packs.map((packed) => Buffer.from(packed, 'base64')));
    this.sorted = new BigUint64Array(bytes.length / DIGEST_BYTES)
      .map((_, at) => bytes.readBigUInt64BE(at * DIGEST_BYTES))
      .sort();
  }

  has(text: string): boolean {
    const { sorted } = this;
    const wanted = BigInt(`0x${digestOf(text)}`);
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] as bigint) < wanted) low = middle + 1;
      else high = middle;
    }
    return sorted[low] === wanted;
  }
}
