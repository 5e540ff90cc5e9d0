import { hash } from 'node:crypto';
import path from 'node:path';
import { type Context, Fault, type StreamContext } from '../../index.ts';
import type { FileSystem } from './file-system.ts';
import { localFiles } from './local-files.ts';
import { isStreamPath } from './paths.ts';
import { addressOf, isRemote, serverOf } from './remote/addresses.ts';
import { type RemoteSettings, remoteProblem } from './remote/remote-settings.ts';
import type { Server, ServerContext } from './remote/server.ts';

export type FilesContext = ServerContext &
  Partial<Pick<Context, 'warn' | 'standInFiles'> & Pick<StreamContext, 'draftFolder'>>;

export const resolveAny = (given: string, context: Pick<Context, 'resolvePath'>): string =>
  isRemote(given) ? given.replace(/(?<=[^/])\/+$/, '') : context.resolvePath(given);

export const isStreamAt = (given: string, context: Pick<Context, 'resolvePath'>): boolean =>
  given === '-' || isStreamPath(resolveAny(given, context));

async function connect(file: string, settings: RemoteSettings, context: FilesContext): Promise<Server> {
  if (context.standInFiles) return (await import('./remote/stand-in.ts')).standInServer(context.standInFiles);
  // An earlier run may have written where the settings no longer lead.
  const [, problem] = remoteProblem(file, settings) ?? [];
  if (problem) throw new Fault('remote_sign_in', `Cannot reach ${file}. ${problem}`);
  return addressOf(file).scheme === 's3'
    ? (await import('./remote/s3/s3-server.ts')).s3Server(settings.s3, context.signal)
    : (await import('./remote/sftp/sftp-server.ts')).sftpServer(file, settings.sftp ?? {}, context);
}

/**
 * The files of this machine and of servers, told apart by their paths, since an edit may move a flow from one to the
 * other. Nothing is loaded or connected until a path needs it. `given` is the path that the settings are for.
 */
export function anyFiles(given: string, settings: RemoteSettings, context: FilesContext): FileSystem {
  const local = localFiles(context);
  const { draftFolder = '' } = context;
  const servers = new Map<string, Promise<Server>>();
  const serverFor = (file: string): Promise<Server> => {
    const server = servers.get(serverOf(file)) ?? connect(file, settings, context);
    servers.set(serverOf(file), server);
    return server;
  };
  const holderOf = async (file: string): Promise<Server | FileSystem> => (isRemote(file) ? serverFor(file) : local);
  const uploads = () => import('./remote/uploads.ts');

  const settle: Server['settle'] = async (upload, note) => {
    try {
      return await (await serverFor(upload.file)).settle(upload, note);
    } catch (error) {
      if (serverOf(upload.file) === serverOf(given)) throw error;
      context.warn?.('upload_left', `An unfinished upload of ${upload.file} may be left. ${(error as Error).message}`);
      return false;
    }
  };

  return {
    resolve: (file) => resolveAny(file, context),
    stat: async (file) => (await holderOf(file)).stat(file),
    list: async (folder) => (await holderOf(folder)).list(folder),
    open: async (file) => (await holderOf(file)).open(file),
    remove: async (file, version) => (await holderOf(file)).remove(file, version),
    move: async (file, to, version) => (await holderOf(file)).move(file, to, version),
    draftOf(file) {
      if (!isRemote(file)) return file;
      const name = path.basename(file).replace(/[^\w.-]/g, '_');
      return path.join(draftFolder, `${hash('sha256', file).slice(0, 24)}-${name.slice(-80)}`);
    },
    async finish(draft, file, isNew = false) {
      if (!isRemote(file)) return local.finish(draft, file);
      await (await uploads()).uploadDraft(await serverFor(file), draft, file, isNew);
    },
    async recover() {
      if (draftFolder && (await local.stat(draftFolder))) await (await uploads()).settleUploads(draftFolder, settle);
    },
    async close() {
      await Promise.allSettled(Array.from(servers.values(), async (server) => (await server).close()));
    },
  };
}
