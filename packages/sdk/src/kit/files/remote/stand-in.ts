import { Fault } from '../../../index.ts';
import { type Entry, type FileInfo, fileInMemory } from '../file-system.ts';
import type { Server } from './server.ts';

/** In a flow test, the files that the test gives take the place of every server's. */
export function standInServer(contents: ReadonlyMap<string, Uint8Array>): Server {
  const infoOf = (id: string, kind: FileInfo['kind'], size = 0): FileInfo => ({
    kind,
    size,
    modified: 0,
    changed: 0,
    id,
  });
  const list = async (folder: string): Promise<Entry[] | undefined> => {
    const below = [...contents.keys()].filter((file) => file.startsWith(`${folder}/`));
    const paths = new Set(below.map((file) => `${folder}/${file.slice(folder.length + 1).split('/')[0]}`));
    const entries = [...paths].map((path): Entry => ({ path, kind: contents.has(path) ? 'file' : 'folder' }));
    return entries.length > 0 ? entries : undefined;
  };
  const refuse = (): Promise<never> => Promise.reject(new Fault('no_stand_in', 'A test changes no file on a server.'));
  return {
    list,
    async stat(file) {
      const bytes = contents.get(file);
      return bytes ? infoOf(file, 'file', bytes.length) : (await list(file)) && infoOf(file, 'folder');
    },
    async open(file) {
      const bytes = contents.get(file);
      if (!bytes) throw new Fault('no_stand_in', `A test opens no connection. Give ${file} under "files".`);
      return fileInMemory(infoOf(file, 'file', bytes.length), Buffer.from(bytes));
    },
    remove: refuse,
    move: refuse,
    upload: refuse,
    settle: refuse,
    close() {},
  };
}
