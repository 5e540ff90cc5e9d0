import { open } from 'node:fs/promises';
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  HeadObjectCommand,
  ListMultipartUploadsCommand,
  ListPartsCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { inPieces } from '../pieces.ts';
import type { NoteStep, Upload } from '../server.ts';
import { placeOf, statusOf } from './client.ts';

const PART_BYTES = 8 * 2 ** 20;
const MOST_PARTS = 10_000;
const PARTS_AT_ONCE = 4;
const SETTLING_MS = 15_000;
/** The name under which an object carries the token of its upload. */
const TOKEN = 'millrace-upload';
/** The step of an upload in parts that has no id yet. Later the step is that id. */
const BEGINNING = ' ';

export async function uploadObject(
  client: S3Client,
  draft: string,
  { file, token, isNew }: Upload,
  note: NoteStep,
  abortSignal?: AbortSignal,
): Promise<void> {
  const [place, options] = [placeOf(file), { abortSignal }];
  const [Metadata, IfNoneMatch] = [{ [TOKEN]: token }, isNew ? '*' : undefined];
  const handle = await open(draft);
  try {
    const { size } = await handle.stat();
    if (size <= PART_BYTES) {
      const Body = await handle.readFile();
      return void (await client.send(new PutObjectCommand({ ...place, Body, Metadata, IfNoneMatch }), options));
    }
    await note(BEGINNING);
    const { UploadId = '' } = await client.send(new CreateMultipartUploadCommand({ ...place, Metadata }), options);
    await note(UploadId);
    const partBytes = Math.max(PART_BYTES, Math.ceil(size / MOST_PARTS));
    const Parts: CompletedPart[] = [];
    await inPieces(handle, partBytes, PARTS_AT_ONCE, async (Body, at) => {
      const PartNumber = at / partBytes + 1;
      const { ETag } = await client.send(new UploadPartCommand({ ...place, UploadId, PartNumber, Body }), options);
      Parts[PartNumber - 1] = { PartNumber, ETag };
    });
    const whole = { ...place, UploadId, MultipartUpload: { Parts }, IfNoneMatch };
    await client.send(new CompleteMultipartUploadCommand(whole), options);
  } finally {
    await handle.close();
  }
}

const unless =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!statuses.includes(statusOf(error) ?? 0)) throw error;
  };

export async function settleObject(client: S3Client, { file, token, step }: Upload): Promise<boolean> {
  const [place, options] = [placeOf(file), { abortSignal: AbortSignal.timeout(SETTLING_MS) }];
  const abort = (UploadId: string | undefined): Promise<unknown> =>
    client.send(new AbortMultipartUploadCommand({ ...place, UploadId }), options).catch(unless(403, 404));
  if (step === BEGINNING) {
    // Its id was never heard. It has no parts, unlike one that another program is busy with.
    const begun = new ListMultipartUploadsCommand({ Bucket: place.Bucket, Prefix: place.Key });
    for (const { Key, UploadId } of (await client.send(begun, options).catch(unless(403)))?.Uploads ?? []) {
      const parts = new ListPartsCommand({ ...place, UploadId, MaxParts: 1 });
      const found = Key === place.Key && (await client.send(parts, options).catch(unless(403, 404)));
      if (found && !found.Parts?.length) await abort(UploadId);
    }
  } else if (step) await abort(step);
  const head = await client.send(new HeadObjectCommand(place), options).catch(unless(403, 404));
  return head?.Metadata?.[TOKEN] === token;
}
