import { setMaxListeners } from 'node:events';
import {
  CopyObjectCommand,
  DeleteObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  type ListObjectsV2CommandInput,
  type ListObjectsV2CommandOutput,
} from '@aws-sdk/client-s3';
import { Fault } from '../../../../index.ts';
import type { Verb } from '../../file-fault.ts';
import type { Entry, FileInfo } from '../../file-system.ts';
import type { S3Settings } from '../remote-settings.ts';
import type { Server } from '../server.ts';
import { placeOf, s3Client, s3Fault, statusOf } from './client.ts';
import { objectInfo, openObject } from './open-object.ts';
import { settleObject, uploadObject } from './upload.ts';

const folderInfo = (id: string): FileInfo => ({ kind: 'folder', size: 0, modified: 0, changed: 0, id });
const quoted = (version: string | undefined): string | undefined => version && `"${version}"`;

/** For work that no stop aborts, but only its own time limit. */
function asTimeout(error: Error): never {
  throw error.name === 'AbortError' ? new DOMException('no answer came in time', 'TimeoutError') : error;
}

/** An object store. A folder is the start of some keys, up to a slash. */
export function s3Server(settings: Partial<S3Settings> = {}, abortSignal?: AbortSignal): Server {
  const client = s3Client(settings);
  const options = { abortSignal };
  // Each request under way listens to it.
  if (abortSignal) setMaxListeners(0, abortSignal);
  const trying = <Result>(verb: Verb, file: string, work: Promise<Result>): Promise<Result> =>
    work.catch((error) => Promise.reject(s3Fault(error, verb, file)));

  async function page(folder: string, more: Partial<ListObjectsV2CommandInput>): Promise<ListObjectsV2CommandOutput> {
    const { Bucket, Key } = placeOf(folder);
    const wanted = new ListObjectsV2Command({ Bucket, Prefix: Key && `${Key}/`, Delimiter: '/', ...more });
    const answer = await trying('list', folder, client.send(wanted, options));
    // Any web page would count as an empty listing.
    if (answer.IsTruncated !== undefined) return answer;
    throw new Fault('remote_error', `Cannot list ${folder}: the server does not answer as S3 does. Check s3.endpoint.`);
  }

  async function list(folder: string): Promise<Entry[] | undefined> {
    const { Bucket, Key: top } = placeOf(folder);
    const entries: Entry[] = [];
    let exists = top === '';
    let ContinuationToken: string | undefined;
    do {
      const { Contents = [], CommonPrefixes = [], NextContinuationToken } = await page(folder, { ContinuationToken });
      for (const { Prefix = '' } of CommonPrefixes)
        entries.push({ path: `s3://${Bucket}/${Prefix.slice(0, -1)}`, kind: 'folder', info: folderInfo(Prefix) });
      // A key that ends in a slash only marks its folder.
      for (const it of Contents.filter(({ Key }) => !Key?.endsWith('/')))
        entries.push({ path: `s3://${Bucket}/${it.Key}`, kind: 'file', info: objectInfo(it, it.Size) });
      exists ||= Contents.length + CommonPrefixes.length > 0;
      ContinuationToken = NextContinuationToken;
    } while (ContinuationToken);
    return exists ? entries : undefined;
  }

  async function stat(file: string): Promise<FileInfo | undefined> {
    const { Key } = placeOf(file);
    let isDenied = false;
    try {
      const head = Key === '' ? undefined : await client.send(new HeadObjectCommand(placeOf(file)), options);
      if (head?.ETag) return objectInfo(head, head.ContentLength);
    } catch (error) {
      // These answers have no words. A listing says what is wrong, if anything is.
      if (![400, 403, 404].includes(statusOf(error) ?? 0)) throw s3Fault(error, 'read', file);
      isDenied = statusOf(error) === 403;
    }
    const { Contents = [], CommonPrefixes = [], IsTruncated } = await page(file, { MaxKeys: 1 });
    if (Key === '' || IsTruncated || Contents.length + CommonPrefixes.length > 0) return folderInfo(`${Key}/`);
    const [first] = (isDenied && (await page(file, { Prefix: Key, MaxKeys: 1 })).Contents) || [];
    return first?.Key === Key ? objectInfo(first, first.Size) : undefined;
  }

  async function remove(file: string, version?: string): Promise<void> {
    const command = new DeleteObjectCommand({ ...placeOf(file), IfMatch: quoted(version) });
    await trying('delete', file, client.send(command, options));
  }

  return {
    stat,
    list,
    remove,
    open: (file) => trying('read', file, openObject(client, file, abortSignal)),
    async move(file, to, version) {
      const { Bucket, Key } = placeOf(file);
      const CopySource = [Bucket, ...Key.split('/')].map(encodeURIComponent).join('/');
      const copy = new CopyObjectCommand({ ...placeOf(to), CopySource, CopySourceIfMatch: quoted(version) });
      await trying('move', file, client.send(copy, options));
      await remove(file, version);
    },
    upload: (draft, upload, note) =>
      trying('write', upload.file, uploadObject(client, draft, upload, note, abortSignal)),
    settle: (upload) => trying('write', upload.file, settleObject(client, upload).catch(asTimeout)),
    close: () => client.destroy(),
  };
}
