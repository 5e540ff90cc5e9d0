import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { posix as path } from 'node:path';

const SPECIFIER = /(?<=\bfrom |\bimport\()['"]([^'"]+)['"]/g;

/** Users do not install what is bundled. Only internals mention its types, which may then be `any`. */
const BUNDLED_IMPORT = /^import .* from ['"](?!\.|node:|zod['"])/gm;

/** The source file that an import leads to, unless that is in another package than ours. */
function sourceOf(specifier: string, importer: string): string | undefined {
  if (specifier.startsWith('.')) return path.join(path.dirname(importer), specifier);
  const [, workspace, part = ''] = /^@millrace\/([^/]+)(.*)/.exec(specifier) ?? [];
  if (!workspace) return undefined;
  const { exports } = JSON.parse(readFileSync(`packages/${workspace}/package.json`, 'utf8'));
  return path.join('packages', workspace, exports[`.${part}`] ?? `src${part}.ts`);
}

/** Writes the declarations that an entry needs. Users have no workspaces, so imports of those become relative. */
export function buildTypes(entry: string, target: string): void {
  const emitted = mkdtempSync(path.join(tmpdir(), 'millrace-types-'));
  try {
    const flags = '-p . --noEmit false --declaration --emitDeclarationOnly --noCheck --rootDir .'.split(' ');
    const places = ['--outDir', emitted, '--tsBuildInfoFile', path.join(emitted, 'info')];
    execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags, ...places], { stdio: 'inherit' });
    rmSync(target, { recursive: true, force: true });
    const needed = new Set([entry]);
    for (const source of needed) {
      const name = source.replace(/\.ts$/, '.d.ts');
      const text = readFileSync(path.join(emitted, name), 'utf8').replace(SPECIFIER, (quoted, specifier: string) => {
        const imported = sourceOf(specifier, source);
        if (!imported) return quoted;
        needed.add(imported);
        return `'./${path.relative(path.dirname(source), imported).replace(/\.ts$/, '.js')}'`;
      });
      mkdirSync(path.dirname(path.join(target, name)), { recursive: true });
      writeFileSync(path.join(target, name), text.replace(BUNDLED_IMPORT, '// @ts-ignore\n$&'));
    }
  } finally {
    rmSync(emitted, { recursive: true });
  }
}
