import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { GetObjectCommand, type GetObjectCommandOutput, type S3Client } from '@aws-sdk/client-s3';
import { Fault } from '../../../../index.ts';
import { type FileInfo, fileInMemory, type OpenFile } from '../../file-system.ts';
import { inputChanged } from '../../read/change-guard.ts';
import { placeOf, s3Fault, statusOf } from './client.ts';

/** A request takes as long as reading this much, so none is for less. A small object then takes one. */
const LEAST_BYTES = 256 * 1024;
const MOST_BYTES = 4 * 2 ** 20;
const BLOCKS = { ahead: 2, kept: 4 };

interface Block {
  start: number;
  end: number;
  /** As they came, since joining them would copy each byte once more. */
  chunks: Promise<Buffer[]>;
}

export function objectInfo({ ETag, LastModified }: { ETag?: string; LastModified?: Date }, size = 0): FileInfo {
  // A listing has milliseconds, and a header has not.
  const modified = Math.floor((LastModified?.getTime() ?? 0) / 1000) * 1000;
  const version = ETag?.replaceAll('"', '');
  return { kind: 'file', size, modified, changed: modified, id: version ?? '', version };
}

async function bodyOf({ Body, ContentRange }: GetObjectCommandOutput, length: number, file: string): Promise<Buffer[]> {
  const body = Body as Readable;
  if (!ContentRange && length > 0) {
    body.destroy();
    throw new Fault('remote_error', `Cannot read ${file}: the server does not give ranges. Check s3.endpoint.`);
  }
  const chunks: Buffer[] = [];
  let filled = 0;
  body.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    filled += chunk.length;
    if (filled > length) body.destroy();
  });
  await finished(body);
  if (filled === length) return chunks;
  throw new Fault('remote_unreachable', `Cannot read ${file}: the answer was cut off.`, { passing: true });
}

/** Reads ranges of one version of an object, and asks ahead while they follow one another. */
class ObjectReader implements OpenFile {
  private readonly closing = new AbortController();
  private blocks: Block[];
  /** Where the last read ended, and how much was read up to there with no gap. */
  private run = { end: 0, length: 0 };

  constructor(
    private readonly client: S3Client,
    private readonly file: string,
    readonly info: FileInfo,
    head: Buffer,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.blocks = [{ start: 0, end: head.length, chunks: Promise.resolve([head]) }];
    signal?.addEventListener('abort', this.close);
  }

  async read(target: Uint8Array, position: number): Promise<number> {
    const end = Math.min(this.info.size, position + target.length);
    const before = position === this.run.end ? this.run.length : 0;
    this.run = { end, length: before + end - position };
    let at = position;
    while (at < end) {
      const block = this.blockAt(at, end - at);
      if (before >= LEAST_BYTES) this.readAhead(block.end, before);
      let { start } = block;
      for (const chunk of await block.chunks) {
        if (at < end && at < start + chunk.length) at += chunk.copy(target, at - position, at - start);
        start += chunk.length;
      }
    }
    return at - position;
  }

  stat = async (): Promise<FileInfo> => this.info;

  close = async (): Promise<void> => {
    this.signal?.removeEventListener('abort', this.close);
    this.closing.abort();
  };

  private readAhead(from: number, length: number): void {
    for (let [at, count] = [from, 0]; at < this.info.size && count < BLOCKS.ahead; count++)
      at = this.blockAt(at, length).end;
  }

  private blockAt(start: number, length: number): Block {
    const known = this.blocks.find((it) => it.start <= start && start < it.end);
    if (known) return known;
    const end = Math.min(this.info.size, start + Math.min(MOST_BYTES, Math.max(LEAST_BYTES, length)));
    const chunks = this.fetch(start, end).catch((error) => Promise.reject(s3Fault(error, 'read', this.file)));
    // Its error is for the read that needs it.
    chunks.catch(() => {});
    this.blocks = [...this.blocks, { start, end, chunks }].slice(-BLOCKS.kept);
    return { start, end, chunks };
  }

  private async fetch(start: number, end: number): Promise<Buffer[]> {
    const { file, info } = this;
    const wanted = { ...placeOf(file), Range: `bytes=${start}-${end - 1}`, IfMatch: `"${info.version}"` };
    const answer = await this.client
      .send(new GetObjectCommand(wanted), { abortSignal: this.closing.signal })
      .catch((error) => {
        if (statusOf(error) === 404) throw inputChanged(file, 'was removed');
        throw statusOf(error) === 416 ? inputChanged(file, 'was replaced') : error;
      });
    if (objectInfo(answer).version === info.version) return bodyOf(answer, end - start, file);
    (answer.Body as Readable).destroy();
    throw inputChanged(file, 'was replaced');
  }
}

export async function openObject(client: S3Client, file: string, abortSignal?: AbortSignal): Promise<OpenFile> {
  const get = (Range?: string): Promise<GetObjectCommandOutput> =>
    client.send(new GetObjectCommand({ ...placeOf(file), Range }), { abortSignal });
  // An empty object has no range.
  const answer = await get(`bytes=0-${LEAST_BYTES - 1}`).catch((error) =>
    statusOf(error) === 416 ? get() : Promise.reject(error),
  );
  const info = objectInfo(answer, Number(answer.ContentRange?.split('/')[1] ?? answer.ContentLength));
  const head = Buffer.concat(await bodyOf(answer, Math.min(info.size, LEAST_BYTES), file));
  return head.length === info.size ? fileInMemory(info, head) : new ObjectReader(client, file, info, head, abortSignal);
}
