import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { emptyFlow } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { expect, onTestFinished, test } from 'vitest';
import { LmdbStore } from '../storage/lmdb-store.ts';
import { FlowFolder } from './flow-folder.ts';
import { SecretStore } from './secrets.ts';
import { listVersions, recordVersion } from './versions.ts';

const ME = { author: 'test', message: 'Saved' };

function setUp(files = {}) {
  const path = fs.mkdtempSync(join(tmpdir(), 'millrace-folder-'));
  const data = join(path, '.data');
  fs.mkdirSync(data);
  const store = new LmdbStore(join(data, 'state.mdb'));
  onTestFinished(async () => {
    await store.close();
    fs.rmSync(path, { recursive: true });
  });
  const write = (name, text) => fs.writeFileSync(join(path, name), text);
  for (const [name, text] of Object.entries(files)) write(name, text);
  const secrets = new SecretStore(store, data);
  const reopen = () => new FlowFolder(path, { store, secrets, registry: builtIn, flowKey: (file) => file });
  const read = (name) => fs.readFileSync(join(path, name), 'utf8');
  return { path, data, store, secrets, folder: reopen(), reopen, write, read };
}

const named = (name) => `{"millrace":1,"name":"${name}"}`;
const withPassword = (password) => `{"millrace":1,"services":{"db":{"type":"X","config":{"password":"${password}"}}}}`;

test('lists the flows, broken ones too, and no other file', async () => {
  const { folder, path, write } = setUp({
    'good.json': `\uFEFF${named('Good')}`,
    'broken.json': '{"millrace": 1,',
    'package.json': '{"dependencies": {"millrace": "1"}}',
    'empty.json': '',
    'notes.txt': named('Text'),
  });
  fs.mkdirSync(join(path, 'folder.json'));
  // Sparse, and more than a string can hold.
  write('huge.json', '{"rows": [');
  fs.truncateSync(join(path, 'huge.json'), 2 ** 32);

  expect((await folder.list()).map(({ file, saved, damage }) => [file.id, saved?.version, damage[0]?.code])).toEqual([
    ['broken', undefined, 'invalid_json'],
    ['good', 1, undefined],
  ]);
});

test('a save without an edit changes no byte and makes no version', async () => {
  const { folder, read } = setUp({ 'a.json': named('A') });
  const { saved } = await folder.save('a', emptyFlow('A'), 1, ME);
  expect([saved?.version, read('a.json')]).toEqual([1, named('A')]);
});

test('of two saves from one version the first stands, and an outside edit counts as a save', async () => {
  const { folder, read, write, store, path } = setUp({ 'a.json': named('A') });
  const results = await Promise.allSettled(['B', 'C'].map((name) => folder.save('a', emptyFlow(name), 1, ME)));
  expect(results).toMatchObject([{ value: { saved: { version: 2 } } }, { reason: { code: 'conflict' } }]);
  expect(read('a.json')).toContain('"B"');

  write('a.json', named('Outside'));
  await expect(folder.save('a', emptyFlow('D'), 2, ME)).rejects.toMatchObject({ code: 'conflict' });
  expect((await listVersions(store, join(path, 'a.json'))).map(({ author }) => author)).toEqual([
    'file',
    'test',
    'file',
  ]);
});

test.each(['', '{"millrace": 1, "na', '{"millrace": 1, "nmae": "B"}'])('survives the damage %j', async (text) => {
  const { folder, reopen, read, write } = setUp({ 'a.json': named('A') });
  await folder.list();
  write('a.json', text);
  const restarted = reopen();
  expect(await restarted.entry('a')).toMatchObject({ damage: [{}], saved: { version: 1, flow: { name: 'A' } } });
  expect(read('a.json')).toBe(text);

  expect(await restarted.save('a', emptyFlow('A'), 1, ME)).toMatchObject({ damage: [] });
  expect(read('a.json.damaged')).toBe(text);
});

test('a save goes through a link and keeps the permissions', async () => {
  const { folder, path, read } = setUp({ 'real.txt': named('A') });
  fs.chmodSync(join(path, 'real.txt'), 0o640);
  fs.symlinkSync('real.txt', join(path, 'a.json'));
  await folder.save('a', emptyFlow('B'), 1, ME);
  expect(read('real.txt')).toContain('"B"');
  expect(fs.statSync(join(path, 'real.txt')).mode & 0o777).toBe(0o640);
});

test('a new flow stays in the folder, and takes the place of no file and no earlier flow', async () => {
  const { folder, path, read } = setUp({ 'orders.json': '[]' });
  const create = async (name) => (await folder.create(emptyFlow(name), ME)).file.id;
  expect(await create('../Orders')).toBe('orders-2');
  fs.rmSync(join(path, 'orders-2.json'));
  expect([await create('Orders'), await create('Orders'), await create('?')]).toEqual([
    'orders-3',
    'orders-2-2',
    'flow',
  ]);
  expect(read('orders.json')).toBe('[]');
});

test('a password in the file is used but kept in no version, and leaves the file on saving', async () => {
  const { folder, reopen, read, write, data } = setUp({ 'a.json': withPassword('tulip-1') });
  await folder.list();
  write('a.json', withPassword('tulip-2'));
  const saved = (await folder.entry('a')).saved!;
  expect(saved.flow.services.db?.config).toEqual({ password: '#{db_password}' });
  expect(await folder.secrets.values(saved)).toEqual({ db_password: 'tulip-2' });

  await folder.save('a', saved.flow, saved.version, ME);
  expect(read('a.json') + fs.readFileSync(join(data, 'state.mdb'))).not.toContain('tulip');
  expect(await folder.secrets.values((await reopen().entry('a')).saved!)).toEqual({ db_password: 'tulip-2' });
});

test('replacing a secret that is written in the file takes effect', async () => {
  const { folder, read } = setUp({ 'a.json': withPassword('tulip-1') });
  const { saved } = await folder.setSecret('a', 'db_password', 'tulip-2', ME);
  expect(await folder.secrets.values(saved!)).toEqual({ db_password: 'tulip-2' });
  expect(read('a.json')).not.toContain('tulip');
});

test('secrets belong to one flow, and cannot be read without the private key file', async () => {
  const { secrets, data } = setUp();
  await Promise.all([
    secrets.set('one', 'constructor', 'é'),
    secrets.set('one', 'b', ''),
    secrets.set('two', 'c', 'x'),
  ]);
  await secrets.delete('two', 'c');
  expect(JSON.stringify([await secrets.values('one'), await secrets.values('two')])).toBe(
    '[{"b":"","constructor":"é"},{}]',
  );
  expect(fs.statSync(join(data, 'secrets.key')).mode & 0o777).toBe(0o600);
  fs.rmSync(join(data, 'secrets.key'));
  expect(await secrets.values('one')).toEqual({});
});

test('versions that are recorded at once each get a number', async () => {
  const { store } = setUp();
  expect(await Promise.all(['a', 'b', 'b'].map((text) => recordVersion(store, 'key', text, ME)))).toEqual([1, 2, 2]);
});
