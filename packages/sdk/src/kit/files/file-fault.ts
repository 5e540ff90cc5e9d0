import { FormatError } from '@millrace/records/formats';
import { Fault } from '../../contract/fault.ts';

const CAUSES = new Map<string, [code: string, cause: string, passing?: boolean]>([
  ['ENOENT', ['file_not_found', 'it does not exist. Check the path']],
  ['EACCES', ['file_access_denied', 'permission is denied. Change its permissions or the path']],
  ['EPERM', ['file_access_denied', 'it is not permitted. Close any program that has it open, or change the path']],
  ['EROFS', ['file_access_denied', 'its disk is read-only. Change the path']],
  ['EISDIR', ['not_a_file', 'it is a folder. Add a file name to the path']],
  ['ENOTDIR', ['not_a_folder', 'a part of its path is a file, not a folder. Change the path']],
  ['EEXIST', ['not_a_folder', 'a part of its path is a file, not a folder. Change the path']],
  ['ENOSPC', ['disk_full', 'the disk is full. Free some space', true]],
  ['EDQUOT', ['disk_full', 'the disk quota is used up. Free some space', true]],
  ['EBUSY', ['file_busy', 'another program is using it. Close that program', true]],
  ['EMFILE', ['file_busy', 'too many files are open', true]],
  ['ENFILE', ['file_busy', 'too many files are open', true]],
  ['ESTALE', ['file_busy', 'its network share has changed or restarted', true]],
]);

export type Verb = 'read' | 'list' | 'write' | 'move' | 'delete';

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** For `catch`: a file that is not there is an answer, and anything else is still an error. */
export function ifAbsent(error: unknown): undefined {
  if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined;
  throw error;
}

/** Whether an error says nothing of the file at hand: an outage, a stop, or a server that does not let the flow in. */
export function concernsAllFiles(error: unknown): boolean {
  if (error instanceof Fault) return error.passing || error.code.startsWith('remote_');
  return (error as Error | undefined)?.name === 'AbortError';
}

export function fileExists(file: string): Fault {
  const advice = 'Move that file away, and give each flow a path of its own.';
  return new Fault('file_exists', `Cannot write ${file}: something else has made it meanwhile. ${advice}`);
}

/** An error of the system or of a format as a Fault that names the file. Other errors are left as they are. */
export function fileFault(error: unknown, verb: Verb, file: string): unknown {
  if (error instanceof FormatError) return new Fault(error.code, `Cannot ${verb} ${file}. ${error.message}`);
  if (!(error instanceof Error && 'syscall' in error)) return error;
  const [code, cause, passing] = CAUSES.get(errorCode(error) ?? '') ?? ['file_error', error.message];
  return new Fault(code, `Cannot ${verb} ${file}: ${cause}.`, { passing, cause: error });
}

/** Does work on a file, and names the file in whatever goes wrong. */
export async function naming<Result>(verb: Verb, file: string, work: () => Result): Promise<Awaited<Result>> {
  try {
    return await work();
  } catch (error) {
    throw fileFault(error, verb, file === '-' ? 'standard output' : file);
  }
}
