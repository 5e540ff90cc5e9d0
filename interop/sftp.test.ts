import fs from 'node:fs';
import path from 'node:path';
import { anyFiles } from '@millrace/sdk/kit/files/any-files';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readFile } from '../packages/processors/src/files/read-file.ts';
import { TestContext } from '../packages/processors/src/testing/index.ts';
import { faultyLink } from '../test-support/faulty-link.ts';
import { Sshd } from '../test-support/file-servers.ts';
import { fileSystemContract } from '../test-support/file-system-contract.ts';
import { remoteFilesContract, remoteTerminal } from '../test-support/remote-files-contract.ts';

let sshd: Sshd;
beforeAll(async () => {
  sshd = await Sshd.start();
});
afterAll(() => sshd.stop());

/** The server may run as another user than the test. */
function openFolder(folder) {
  if (!fs.existsSync(path.dirname(folder))) openFolder(path.dirname(folder));
  fs.mkdirSync(folder, { recursive: true });
  fs.chmodSync(folder, 0o777);
  return folder;
}

const newFolder = () => openFolder(fs.mkdtempSync(path.join(sshd.home, 'test-')));

async function newPlace() {
  const [folder, link] = [newFolder(), await faultyLink(sshd.port)];
  const at = (name) => path.join(folder, name);
  return {
    at,
    link,
    url: sshd.address(link.port) + folder,
    settings: sshd.settings(),
    put(name, content) {
      openFolder(path.dirname(at(name)));
      fs.writeFileSync(at(`${name}.tmp`), content);
      fs.renameSync(at(`${name}.tmp`), at(name));
    },
    get: (name) => fs.readFileSync(at(name)),
    names: (name) => fs.readdirSync(at(name)).sort(),
    leftovers: () => fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.partial')).length,
  };
}

describe('as a file system', () =>
  fileSystemContract((draftFolder) => {
    const url = `${sshd.address()}/~/${path.basename(newFolder())}`;
    const resolvePath = (given) => (path.isAbsolute(given) ? given : `${url}/${given}`);
    return anyFiles(url, sshd.settings(), { resolvePath, draftFolder });
  }));

describe('on the command line', () => remoteFilesContract(newPlace));

test('the host key is checked before anything is sent, and then the user', async () => {
  const place = await newPlace();
  const terminal = remoteTerminal(place);
  place.put('a.csv', 'n\n1\n');
  const keyOf = (name) => path.join(sshd.folder, name);
  const run = async (changes) => {
    terminal.copy({ path: `${place.url}/a.csv`, sftp: { ...place.settings.sftp, ...changes } }, { path: '-' });
    const { stdout, stderr } = await terminal.run('run flow.json');
    return stdout || stderr;
  };
  expect(await run({ hostKey: undefined })).toContain(`shows the host key ${sshd.hostKey}. Compare it`);
  expect(await run({ hostKey: `SHA256:${'A'.repeat(43)}` })).toMatch(/posing as it.*\[remote_host_key\]/);
  expect(await run({ keyFile: keyOf('stranger') })).toMatch(/does not let \S+ in.*\[remote_sign_in\]/);
  expect(await run({ keyFile: keyOf('user.pub') })).toContain('it is a public key');
  expect(await run({ keyFile: keyOf('locked') })).toContain('no passphrase given');
  expect(await run({ keyFile: keyOf('locked'), passphrase: 'open sesame' })).toBe('{"n":"1"}\n');
  expect(await run({ keyFile: undefined, password: 'wrong' })).toContain('[remote_sign_in]');
  expect(await run({ keyFile: undefined, password: sshd.password })).toBe('{"n":"1"}\n');
  expect(await run({ keyFile: undefined, privateKey: fs.readFileSync(keyOf('user'), 'utf8') })).toBe('{"n":"1"}\n');
});

test('Test connection shows the host key, for accepting', async () => {
  const { url, settings } = await newPlace();
  const { connection } = readFile;
  const check = (file, sftp) => connection.check(connection.config.parse({ path: file, sftp }), new TestContext());
  expect(await check(url, { ...settings.sftp, hostKey: undefined })).toMatchObject([
    { name: 'Host key', ok: false, remedy: { setting: ['sftp', 'hostKey'], value: sshd.hostKey } },
  ]);
  expect(await check(`${url}/*.csv`, settings.sftp)).toMatchObject([{ ok: true }, { name: 'Path', ok: true }]);
  expect(await check(`${url}/none/*.csv`, settings.sftp)).toMatchObject([{ ok: true }, { name: 'Path', ok: false }]);
});

test('a replaced file keeps its permissions, and a folder that is closed says so', async () => {
  const place = await newPlace();
  const terminal = remoteTerminal(place);
  terminal.write('in.csv', 'n\n1\n');
  place.put('a.csv', 'old');
  fs.chmodSync(place.at('a.csv'), 0o660);
  terminal.copy({ path: 'in.csv' }, { path: `${place.url}/a.csv` });
  await terminal.finish();
  expect([`${place.get('a.csv')}`, fs.statSync(place.at('a.csv')).mode & 0o777]).toEqual(['n\n1\n', 0o660]);
  fs.mkdirSync(place.at('closed'), 0o555);
  terminal.copy({ path: 'in.csv' }, { path: `${place.url}/closed/a.csv` });
  expect((await terminal.run('run flow.json')).stderr).toContain('permission is denied on the server');
});

test('a pattern follows links, but not in a circle', async () => {
  const place = await newPlace();
  const terminal = remoteTerminal(place);
  place.put('in/a/a.csv', 'n\na');
  place.put('other/b.csv', 'n\nb');
  fs.symlinkSync(place.at('other'), place.at('in/b'));
  fs.symlinkSync(place.at('in'), place.at('other/back'));
  terminal.copy({ path: `${place.url}/in/**/*.csv` }, { path: '-' });
  expect(await terminal.finish()).toBe('{"n":"a"}\n{"n":"b"}\n');
});
