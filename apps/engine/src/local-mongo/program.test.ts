import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { findMongod } from './program.ts';

let folder: string;
let download: Buffer | undefined;
const at = (name: string) => path.join(folder, name);
const mongod = (series: string) => `#!/bin/sh\necho db version v${series}.1\n`;
const quiet = () => {};

function program(name: string, text: string) {
  mkdirSync(path.dirname(at(name)), { recursive: true });
  writeFileSync(at(name), text, { mode: 0o755 });
}

/** Installs the series that it is asked for, and notes each call. */
const micromamba = () =>
  program(
    'bin/micromamba',
    `#!/bin/sh
    echo "$9" >> ${at('calls')}; mkdir -p "$5/bin"
    printf '#!/bin/sh\\necho db version v%s.1\\n' "\${9#*=}" > "$5/bin/mongod"; chmod +x "$5/bin/mongod"`,
  );

const mirror = createServer((request, response) => {
  if (!download) response.writeHead(404).end();
  else
    response.end(request.url!.endsWith('.md5') ? `${createHash('md5').update(download).digest('hex')}  x` : download);
});

beforeEach(async () => {
  folder = mkdtempSync(path.join(tmpdir(), 'millrace-program-'));
  download = undefined;
  mkdirSync(at('bin'));
  for (const tool of ['mkdir', 'chmod', 'tar', 'gzip']) {
    symlinkSync(execFileSync('which', [tool], { encoding: 'utf8' }).trim(), at(`bin/${tool}`));
  }
  await once(mirror.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('PATH', at('bin'));
  vi.stubEnv('XDG_CACHE_HOME', at('cache'));
  vi.stubEnv('MONGOMS_USE_HTTP', '1');
  vi.stubEnv('MONGOMS_DOWNLOAD_MIRROR', `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`);
  for (const name of Object.keys(process.env)) if (/proxy$/i.test(name)) vi.stubEnv(name, undefined);
});

afterEach(async () => {
  vi.unstubAllEnvs();
  mirror.closeAllConnections();
  await once(mirror.close(), 'close');
  rmSync(folder, { recursive: true });
});

test('the one on the PATH serves, unless the files need another version', async () => {
  program('bin/mongod', mongod('8.2'));
  micromamba();
  expect(await findMongod(quiet)).toEqual({ file: 'mongod', series: '8.2' });
  expect(await findMongod(quiet, '7.0')).toEqual({ file: expect.stringContaining('mongodb-7.0'), series: '7.0' });
});

test('installs once for several callers, and does not trust an interrupted install', async () => {
  micromamba();
  program('cache/millrace/mongodb-8.0/attempt-old/env/bin/mongod', mongod('8.0'));
  const found = await Promise.all([findMongod(quiet), findMongod(quiet), findMongod(quiet)]);
  expect(new Set(found.map(({ file }) => file)).size).toBe(1);
  expect(readFileSync(at('calls'), 'utf8')).toBe('mongodb=8.0\n');
  expect(readdirSync(at('cache/millrace/mongodb-8.0'))).not.toContain('attempt-old');
});

test("without micromamba it takes MongoDB's own download", async () => {
  program('mongodb/bin/mongod', mongod('8.0'));
  download = execFileSync('tar', ['-czf', '-', '-C', folder, 'mongodb']);
  expect(await findMongod(quiet)).toEqual({ file: expect.stringContaining(at('cache')), series: '8.0' });
});

test('says what to do if nothing works', async () => {
  await expect(findMongod(quiet)).rejects.toThrow(/conda-forge: .*mongodb\.org: .*404.*Put mongod 8\.0 on your PATH/);
});
