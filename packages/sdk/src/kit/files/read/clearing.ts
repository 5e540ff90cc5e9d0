import path from 'node:path';
import { Fault } from '../../../index.ts';
import { naming } from '../file-fault.ts';
import { type FileSystem, stampPartsOf } from '../file-system.ts';
import { realPathOf, siblingOf } from '../paths.ts';
import { isRemote } from '../remote/addresses.ts';
import type { Input } from './inputs.ts';
import { topOf } from './pattern.ts';
import type { ReadConfig } from './read-settings.ts';

const EXTENSION = /(\.[^.]*)?(\.gz)?$/i;

const isWithin = (folder: string, file: string): boolean =>
  !/^\.\.([/\\]|$)/.test(path.relative(folder, file)) && !path.isAbsolute(path.relative(folder, file));

/** Moves or deletes the files whose records are committed. */
export class Clearing {
  /** The folder that the files at hand were found from. */
  private top = '';

  constructor(
    private readonly files: FileSystem,
    private readonly config: ReadConfig,
  ) {}

  /** A pattern may also match what has been moved. */
  async withoutMoved(listed: Input[]): Promise<Input[]> {
    const { files, config } = this;
    if (config.moveTo === undefined || listed.length === 0) return listed;
    const [target, folder] = [files.resolve(config.path), realPathOf(files.resolve(config.moveTo), files)];
    this.top = (await files.stat(target))?.kind === 'folder' ? target : await topOf(files, target);
    if (isWithin(folder, realPathOf(this.top, files))) {
      const advice = 'Set moveTo to a folder beside it or inside it.';
      throw new Fault(
        'moves_onto_input',
        `Files cannot be moved to ${folder}, since they are read from there. ${advice}`,
      );
    }
    return listed.filter((input) => !isWithin(folder, realPathOf(path.dirname(input.path), files)));
  }

  /** Answers false, and leaves the file, if it is no longer the one that was read. */
  clear(file: string, stamp: string): Promise<boolean> {
    const { files, config } = this;
    return naming(config.moveTo ? 'move' : 'delete', file, async () => {
      const to = config.moveTo && (await this.freeName(file, files.resolve(config.moveTo)));
      const info = await files.stat(file);
      if (!info || stampPartsOf(info).join(' ') !== stamp) return false;
      await (to ? files.move(file, to, info.version) : files.remove(file, info.version));
      return true;
    }).catch((error) => (error instanceof Fault && error.code === 'input_changed' ? false : Promise.reject(error)));
  }

  /** It keeps its folders below the top. If that name is taken it gets a number, found in a few steps among many. */
  private async freeName(file: string, folder: string): Promise<string> {
    const below = path.relative(this.top, file);
    const plain = isRemote(file) ? `${folder}/${below.replaceAll(path.sep, '/')}` : path.join(folder, below);
    const nameOf = (number: number): string =>
      number === 1 ? plain : siblingOf(plain, path.basename(plain).replace(EXTENSION, `-${number}$&`));
    const isTaken = async (number: number): Promise<boolean> => !!(await this.files.stat(nameOf(number)));
    let [taken, free] = [0, 1];
    while (await isTaken(free)) [taken, free] = [free, free * 2];
    while (free - taken > 1) {
      const middle = (taken + free) >> 1;
      [taken, free] = (await isTaken(middle)) ? [middle, free] : [taken, middle];
    }
    return this.files.resolve(nameOf(free));
  }
}
