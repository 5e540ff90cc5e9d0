import { z } from 'zod';
import { type CheckStages, type ConnectionDefinition, defineConnection, Fault } from '../../../index.ts';
import { anyFiles } from '../any-files.ts';
import type { FileSystem } from '../file-system.ts';
import { fixedPartOf } from '../paths.ts';
import { addressOf } from './addresses.ts';
import { remoteProblem, remoteSettings } from './remote-settings.ts';

const STAGES: Record<string, string> = {
  remote_host_key: 'Host key',
  remote_sign_in: 'Sign in',
  remote_no_bucket: 'Bucket',
  remote_access_denied: 'Path',
  file_access_denied: 'Path',
};

async function pathStage(files: FileSystem, given: string, writes: boolean): Promise<CheckStages[number]> {
  const place = fixedPartOf(files.resolve(given));
  const info = await files.stat(place);
  const untried = writes ? ' Writing is not tried.' : '';
  if (info)
    return {
      name: 'Path',
      ok: true,
      message: `The ${info.kind === 'folder' ? 'folder' : 'file'} ${place} is there.${untried}`,
    };
  return { name: 'Path', ok: writes, message: `${place} is not there${writes ? ' yet' : ''}.${untried}` };
}

/** "Test connection" for a processor whose `path` may be on a server. */
export const remoteConnection = ({ writes }: { writes: boolean }): ConnectionDefinition =>
  defineConnection({
    config: z.object({ path: z.string(), ...remoteSettings }),
    when: { setting: 'path', startsWith: ['s3://', 'sftp://'] },
    async check({ path, ...settings }, context) {
      const [, problem] = remoteProblem(path, settings) ?? [];
      if (problem) return [{ name: 'Settings', ok: false, message: problem }];
      const files = anyFiles(path, settings, context);
      try {
        const last = await pathStage(files, path, writes);
        const isSftp = addressOf(path).scheme === 'sftp';
        const message = isSftp ? 'The host key is the expected one, and the user is let in.' : 'The store answers.';
        return [{ name: 'Connect', ok: true, message }, last];
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        return [{ name: STAGES[error.code] ?? 'Connect', ok: false, message: error.message, remedy: error.remedy }];
      } finally {
        await files.close();
      }
    },
  });
