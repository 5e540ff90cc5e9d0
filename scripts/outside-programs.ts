// Other people's programs, for interop tests and benchmarks. They are installed once, outside the checkout.

import { execFileSync, execSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cacheFolder, condaArguments } from '../apps/engine/src/local-mongo/installing.ts';

const CACHE = cacheFolder('outside');

/** A folder counts once it is marked, so an interrupted install is done again. Other versions get another folder. */
function installed(
  name: string,
  packages: readonly string[],
  install: (folder: string) => void,
  cache = CACHE,
): string {
  const digest = createHash('sha256').update(packages.join(' ')).digest('hex').slice(0, 8);
  const folder = path.join(cache, `${name}-${digest}`);
  const marker = path.join(folder, 'installed');
  if (existsSync(marker)) return folder;
  console.error(`Installing ${packages.join(', ')} in ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(cache, { recursive: true });
  install(folder);
  writeFileSync(marker, '');
  return folder;
}

/** Answers with a folder whose node_modules has these packages, given by name with their exact versions. */
export function npmPeer(name: string, dependencies: Record<string, string>): string {
  const packages = Object.entries(dependencies).map(([each, version]) => `${each}@${version}`);
  return installed(name, packages, (folder) => {
    mkdirSync(folder);
    writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }));
    execSync('npm install --ignore-scripts --no-audit --no-fund', {
      cwd: folder,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
  });
}

/** Answers with a prefix that has these conda-forge packages, such as `opensearch=2`. It needs micromamba. */
export function condaPrefix(name: string, packages: readonly string[], cache = CACHE): string {
  return installed(
    name,
    packages,
    (prefix) => {
      execFileSync('micromamba', condaArguments(prefix, packages), { stdio: ['ignore', 'ignore', 'inherit'] });
    },
    cache,
  );
}

/** Answers with a folder that has the files of these Debian packages. Nothing is set up, so no service starts. */
export function debianFiles(name: string, packages: readonly string[]): string {
  return installed(name, packages, (folder) => {
    mkdirSync(folder);
    const download = ['download', ...packages];
    if (spawnSync('apt-get', download, { cwd: folder }).status !== 0) {
      spawnSync('apt-get', ['update']);
      execFileSync('apt-get', download, { cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] });
    }
    for (const file of readdirSync(folder)) execFileSync('dpkg-deb', ['--extract', file, '.'], { cwd: folder });
  });
}

const works = (program: string, ...args: string[]): boolean => spawnSync(program, args).status === 0;

function installDebian(name: string): void {
  const install = (): boolean => works('apt-get', 'install', '--yes', name);
  if (process.getuid?.() === 0 && !install() && works('apt-get', 'update')) install();
}

/** A server that answers to `-v`: Debian's, installed if it is missing and this user may, or else conda-forge's. */
export function findServer(name: string): string {
  const found = (): string | undefined => [name, `/usr/sbin/${name}`].find((it) => works(it, '-v'));
  if (!found()) installDebian(name);
  const program = found();
  if (program) return program;
  if (works('micromamba', '--version')) return path.join(condaPrefix(name, [name]), 'bin', name);
  throw new Error(`${name} is needed. Install it with \`sudo apt-get install ${name}\`, or install micromamba.`);
}

/** A program from a Debian package, which is installed if it is missing and this user may. */
export function debianProgram(name: string, debianPackage = name): string {
  const folders = [...(process.env.PATH ?? '').split(path.delimiter), '/usr/sbin'];
  const found = (): string | undefined => folders.map((folder) => path.join(folder, name)).find(existsSync);
  if (!found()) installDebian(debianPackage);
  const program = found();
  if (program) return program;
  throw new Error(`${name} is needed. Install it with \`sudo apt-get install ${debianPackage}\`.`);
}
