import fs from 'node:fs';
import path from 'node:path';
import { localFiles } from '@millrace/sdk/kit/files/local-files';
import { describe, expect, test } from 'vitest';
import { fileSystemContract, setUp } from '../../../../test-support/file-system-contract.ts';

const onDisk = (folder) => localFiles({ resolvePath: (given) => path.resolve(folder, given) });

describe('local files', () => fileSystemContract(onDisk));

test.runIf(process.platform !== 'win32')('a pattern follows links, but not in a circle', async () => {
  const { files, read } = await setUp(onDisk, { 'in/a/a.csv': 'n\na', 'other/b.csv': 'n\nb' });
  fs.symlinkSync(files.resolve('other'), files.resolve('in/b'));
  fs.symlinkSync(files.resolve('in'), files.resolve('other/back'));
  expect((await read({ path: 'in/**/*.csv' })).output.success).toEqual([{ n: 'a' }, { n: 'b' }]);
});
