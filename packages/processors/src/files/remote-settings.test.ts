import { Batch, StepBatch } from '@millrace/records/layout';
import { expect, test } from 'vitest';
import { readFile } from './read-file.ts';
import { writeFile } from './write-file.ts';

const s3 = { endpoint: 'https://store.example', region: 'here', accessKeyId: 'id', secretAccessKey: 'secret' };
const sftp = { password: 'secret' };

test.each([
  [writeFile, { path: 's3://teas/a.csv', s3, mode: 'append' }, 'mode', 'Set mode to "roll"'],
  [writeFile, { path: 'sftp://me@host.example/a.csv', sftp, mode: 'append' }, 'mode', 'Set mode to "roll"'],
  [writeFile, { path: 's3://teas', s3 }, 'path', 'Add a file name'],
  [writeFile, { path: 's3://${shop}/a.csv', s3 }, 'path', 'A record cannot choose'],
  [writeFile, { path: 'sftp://me@${host}/a.csv', sftp }, 'path', 'A record cannot choose'],
  [writeFile, { path: '${kind}://teas/a.csv', s3 }, 'path', 'This is a URL'],
  [readFile, { path: 's3:///a.csv', s3 }, 'path', 'Write it like'],
  [readFile, { path: 's3://teas/a.csv' }, 's3.accessKeyId', 'needs credentials'],
  [readFile, { path: 's3://teas/a.csv', s3: { ...s3, secretAccessKey: undefined } }, 's3.secretAccessKey', 'needs'],
  [
    readFile,
    { path: 's3://teas/a.csv', s3: { endpoint: s3.endpoint, credentials: 'machine' } },
    's3.endpoint',
    'only to',
  ],
  [readFile, { path: 'sftp://host.example/a.csv', sftp }, 'path', 'Write it like'],
  [readFile, { path: 'sftp://me:secret@host.example/a.csv', sftp }, 'path', 'cannot hold a password'],
  [readFile, { path: 'sftp://me@host.example/a.csv' }, 'sftp.password', 'needs a password'],
  [readFile, { path: 'in', afterReading: 'move' }, 'moveTo', 'Give the folder'],
  [readFile, { path: 'in', afterReading: 'delete', moveTo: 'done' }, 'moveTo', 'only if'],
  [readFile, { path: 'in', afterReading: 'move', moveTo: 's3://teas/done', s3 }, 'moveTo', 'same machine'],
  [readFile, { path: 'in', afterReading: 'delete', emit: 'changes' }, 'afterReading', 'count as removed'],
  [readFile, { path: '-', afterReading: 'delete' }, 'afterReading', 'A stream'],
])('refuses what cannot work (%#)', ({ config }, given, setting, words) => {
  const [issue] = config.safeParse(given).error.issues;
  expect([issue.path.join('.'), issue.message]).toEqual([setting, expect.stringContaining(words)]);
});

test('no value turns a local path into one on a server', async () => {
  const batch = new StepBatch(Batch.of([{ n: 3 }]), { base: 'b', delivery: 'd' });
  await writeFile.encode(batch, writeFile.config.parse({ path: "s${n:replace('}', '/')}://teas/a.csv", s3 }));
  expect(batch.failures().attribute(0, 'error.code')).toBe('invalid_path');
});

test('behind a source of only what is new, a file on a server rolls', () => {
  const config = writeFile.config.parse({ path: 's3://teas/a.csv', s3 });
  expect(writeFile.replacesOutput(config, {}).keeping).toBe('roll');
});
