import path from 'node:path';
import { PutBucketPolicyCommand } from '@aws-sdk/client-s3';
import { anyFiles } from '@millrace/sdk/kit/files/any-files';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writeFile } from '../packages/processors/src/files/write-file.ts';
import { TestContext } from '../packages/processors/src/testing/index.ts';
import { faultyLink } from '../test-support/faulty-link.ts';
import { Minio } from '../test-support/file-servers.ts';
import { fileSystemContract } from '../test-support/file-system-contract.ts';
import { remoteFilesContract, remoteTerminal } from '../test-support/remote-files-contract.ts';

let minio: Minio;
beforeAll(async () => {
  minio = await Minio.start();
});
afterAll(() => minio.stop());

async function newPlace(options = {}) {
  const [bucket, link] = [await minio.newBucket(options), await faultyLink(minio.port)];
  return {
    bucket,
    link,
    url: `s3://${bucket}`,
    settings: minio.settings(link.port),
    put: (key, content) => minio.put(bucket, key, content),
    get: (key) => minio.get(bucket, key),
    names: async (folder) => (await minio.keys(bucket, `${folder}/`)).map((key) => key.slice(folder.length + 1)),
    leftovers: (key) => minio.unfinishedUploads(bucket, key),
  };
}

describe('as a file system', () =>
  fileSystemContract(async (draftFolder) => {
    const url = `s3://${await minio.newBucket()}`;
    const resolvePath = (given) => path.posix.join('/', given).replace(/^/, url);
    return anyFiles(url, minio.settings(), { resolvePath, draftFolder });
  }));

describe('on the command line', () => remoteFilesContract(newPlace));

test.each([
  ['in one request', 1, /^PUT /],
  ['in parts', 10_000, /^POST \S+uploadId/],
])('an object that was written %s just before a kill is not written again', async (_, count, last) => {
  const place = await newPlace({ keepsVersions: true });
  const { bucket, link } = place;
  const terminal = remoteTerminal(place);
  terminal.write('in.jsonl', `{"text":"${'a'.repeat(1000)}"}\n`.repeat(count));
  terminal.copy({ path: 'in.jsonl' }, { path: `${place.url}/out.jsonl` });
  let isSent = false;
  const answered = link.stallAt((way, data) => {
    isSent ||= last.test(data.toString('latin1', 0, 500));
    return isSent && way === 'down';
  });
  const { child, ended } = terminal.start('run flow.json');
  await answered;
  child.kill('SIGKILL');
  await ended;
  link.mend();
  await terminal.finish();
  expect([await minio.versions(bucket), terminal.drafts()]).toEqual([['out.jsonl'], []]);
  expect((await place.get('out.jsonl')).length).toBe(1012 * count);
});

test('an upload whose id was never heard is given up too', async () => {
  const place = await newPlace();
  const terminal = remoteTerminal(place);
  terminal.write('in.jsonl', `{"text":"${'a'.repeat(1000)}"}\n`.repeat(10_000));
  terminal.copy({ path: 'in.jsonl' }, { path: `${place.url}/out.jsonl` });
  const begun = place.link.stallAt((_, data) => data.includes('<UploadId>'));
  const { child, ended } = terminal.start('run flow.json');
  await begun;
  child.kill('SIGKILL');
  await ended;
  place.link.mend();
  expect(await place.leftovers('out.jsonl')).toBe(1);
  await terminal.finish();
  expect(await place.leftovers('out.jsonl')).toBe(0);
});

test('Test connection tells a missing bucket from wrong keys, and writes nothing', async () => {
  const { url, bucket, settings } = await newPlace();
  const { connection } = writeFile;
  const check = (file, s3) => connection.check(connection.config.parse({ path: file, s3 }), new TestContext());
  expect(await check(`${url}/out/\${n}.csv`, settings.s3)).toMatchObject([{ ok: true }, { name: 'Path', ok: true }]);
  expect(await check('s3://none/a.csv', settings.s3)).toMatchObject([{ name: 'Bucket', ok: false }]);
  expect(await check(url, { ...settings.s3, secretAccessKey: 'wrong' })).toMatchObject([
    { name: 'Sign in', ok: false },
  ]);
  expect(await minio.keys(bucket)).toEqual([]);
});

test('wrong settings stop the run, and say what is wrong without the secret', async () => {
  const place = await newPlace();
  const terminal = remoteTerminal(place);
  await place.put('a.csv', 'n\n1\n');
  const complaint = async (file, changes = {}) => {
    terminal.copy({ path: file, s3: { ...place.settings.s3, ...changes } }, { path: 'out.csv' });
    const { status, stderr } = await terminal.run('run flow.json');
    expect([status, /test\/secret|hunter2/.test(stderr)]).toEqual([1, false]);
    return /\[(\w+)\]/.exec(stderr)?.[1] ?? stderr;
  };
  expect(await complaint(`${place.url}/a.csv`, { secretAccessKey: 'hunter2-hunter2' })).toBe('remote_sign_in');
  expect(await complaint(`${place.url}/*.csv`, { accessKeyId: 'nobody' })).toBe('remote_sign_in');
  expect(await complaint('s3://no-such-bucket/a.csv')).toBe('remote_no_bucket');
  expect(await complaint(`${place.url}/b.csv`)).toBe('file_not_found');
});

test("the machine's credentials are used only if the flow asks, and a public object needs none", async () => {
  const place = await newPlace();
  const terminal = remoteTerminal(place);
  await place.put('a.csv', 'n\n1\n');
  const { endpoint, region, accessKeyId, secretAccessKey } = place.settings.s3;
  const env = {
    HOME: terminal.folder,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
  };
  const run = (s3) => {
    terminal.copy({ path: `${place.url}/a.csv`, s3 }, { path: '-' });
    return terminal.run('run flow.json', { env });
  };
  expect(await run({ endpoint, region })).toMatchObject({ status: 2, stdout: '' });
  expect((await run({ endpoint, region, credentials: 'none' })).stderr).toContain('access is denied');
  expect(await run({ region, credentials: 'machine' })).toMatchObject({ status: 0, stdout: '{"n":"1"}\n' });
  const Statement = [
    { Effect: 'Allow', Principal: '*', Action: 's3:GetObject', Resource: `arn:aws:s3:::${place.bucket}/*` },
  ];
  const Policy = JSON.stringify({ Version: '2012-10-17', Statement });
  await minio.client.send(new PutBucketPolicyCommand({ Bucket: place.bucket, Policy }));
  expect(await run({ endpoint, region, credentials: 'none' })).toMatchObject({ status: 0, stdout: '{"n":"1"}\n' });
});
