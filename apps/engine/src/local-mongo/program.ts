import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import path from 'node:path';
import { promisify } from 'node:util';
import { Fault } from '@millrace/sdk';
import { cacheFolder, condaArguments } from './installing.ts';
import { exclusively } from './presence.ts';

const run = promisify(execFile);

const DEFAULT_SERIES = '8.0';
const DEFAULT_RELEASE = '8.0.23';
const OLDEST_MAJOR = 6;

export interface Program {
  file: string;
  /** What MongoDB calls a major version, such as `8.0`. Each has a file format of its own. */
  series: string;
}

function lastLine(text: string): string {
  return text.trim().split('\n').at(-1) ?? '';
}

async function probe(file: string): Promise<Program | undefined> {
  const { stdout } = await run(file, ['--version']).catch(() => ({ stdout: '' }));
  const series = /db version v(\d+\.\d+)/.exec(stdout)?.[1];
  return series ? { file, series } : undefined;
}

async function fromCondaForge(folder: string, series: string): Promise<string> {
  const prefix = path.join(folder, 'env');
  await run('micromamba', condaArguments(prefix, [`mongodb=${series}`]));
  return path.join(prefix, process.platform === 'win32' ? 'Library/bin/mongod.exe' : 'bin/mongod');
}

/** The downloader prints its progress on stdout, where a run's data may go, so it gets a process of its own. */
async function fromMongoDb(folder: string, series: string): Promise<string> {
  const script = `require(process.argv[1]).MongoBinary.getPath(JSON.parse(process.argv[2])).then(
    (file) => console.log('\\n' + file),
    (error) => { console.error(error.message.replaceAll('\\n', ' ')); process.exit(1); })`;
  const downloader = createRequire(import.meta.url).resolve('mongodb-memory-server-core');
  const version = series === DEFAULT_SERIES ? DEFAULT_RELEASE : `${series}.0`;
  const options = JSON.stringify({ version, downloadDir: folder, checkMD5: true });
  return lastLine((await run(process.execPath, ['-e', script, downloader, options])).stdout);
}

const SOURCES = [
  ['conda-forge', fromCondaForge],
  ['mongodb.org', fromMongoDb],
] as const;

/** A series' place in the user's cache. An attempt has a folder of its own, and counts once `installed` names it. */
class Installation {
  private readonly folder: string;
  private readonly marker: string;

  constructor(private readonly series: string) {
    this.folder = cacheFolder(`mongodb-${series}`);
    this.marker = path.join(this.folder, 'installed');
  }

  async find(): Promise<Program | undefined> {
    const file = await readFile(this.marker, 'utf8').catch(() => '');
    return existsSync(file) ? { file, series: this.series } : undefined;
  }

  install(inform: (message: string) => void): Promise<Program> {
    inform(`Installing MongoDB ${this.series} in ${this.folder}. This happens once, and may take a few minutes.`);
    return exclusively(path.join(this.folder, 'lock'), async () => (await this.find()) ?? this.trySources());
  }

  private async trySources(): Promise<Program> {
    const reasons: string[] = [];
    for (const [source, fetch] of SOURCES) {
      await this.removeAttempts();
      try {
        const file = await fetch(await mkdtemp(path.join(this.folder, 'attempt-')), this.series);
        if ((await probe(file))?.series !== this.series) throw new Error('its program does not run on this machine');
        await writeFile(`${this.marker}.partial`, file);
        await rename(`${this.marker}.partial`, this.marker);
        return { file, series: this.series };
      } catch (error) {
        reasons.push(`${source}: ${lastLine((error as Error).message)}`);
      }
    }
    throw new Fault(
      'mongod_not_installed',
      `MongoDB ${this.series} could not be installed (${reasons.join('; ')}). ` +
        `Put mongod ${this.series} on your PATH, or set MILLRACE_MONGO_URI to a server of your own.`,
    );
  }

  private async removeAttempts(): Promise<void> {
    for (const name of await readdir(this.folder)) {
      // The installer of a killed engine may still be writing there. What stays is removed next time.
      if (name.startsWith('attempt-')) await rm(path.join(this.folder, name), { recursive: true }).catch(() => {});
    }
  }
}

/** Finds mongod on the PATH or in the user's cache, or installs it. With `series`, no other version will do. */
export async function findMongod(inform: (message: string) => void, series?: string): Promise<Program> {
  const own = await probe('mongod');
  if (own && (series ? own.series === series : Number.parseInt(own.series, 10) >= OLDEST_MAJOR)) return own;
  const installation = new Installation(series ?? DEFAULT_SERIES);
  return (await installation.find()) ?? installation.install(inform);
}
