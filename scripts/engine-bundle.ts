import { existsSync, readdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import type { BuildOptions, CodeSplittingGroup, Plugin } from 'rolldown';

/** One chunk for all that these modules import. Left alone, a small run would load sixty files, one after another. */
function chunkOf(name: string, priority: number, roots: string[]): CodeSplittingGroup {
  const ids = new Set(roots.map((root) => resolve(root)));
  return { name, priority, test: (id) => ids.has(id) };
}

/** Importing a module of Node's loads all that it could export, such as the Web Crypto API. Getting it does not. */
const builtInsOnDemand: Plugin = {
  name: 'built-ins-on-demand',
  renderChunk: (code) =>
    code.replace(/^import (?:([\w$]+),? )?(?:(\{.*\}) )?from ("node:.+");$/gm, (_, whole, parts, name) =>
      [whole, parts?.replaceAll(' as ', ': ')]
        .filter(Boolean)
        .map((binding) => `var ${binding} = globalThis.process.getBuiltinModule(${name});`)
        .join(' '),
    ),
};

const WHOLE_ZOD = /zod[\\/](index|v4[\\/](core[\\/]index|classic[\\/]external|locales[\\/](?!en\.)[\w-]+))\.js$/;

/** ssh2 tries these, which need a compiler, and does as well without. */
const SSH_EXTRAS = ['cpu-features', /sshcrypto\.node$/];

export const ENGINE_BUNDLE = {
  input: {
    millrace: 'apps/engine/src/cli/launch.ts',
    index: 'apps/engine/src/library/index.ts',
    'plugin-hooks': 'apps/engine/src/library/plugin-hooks.ts',
    worker: 'apps/engine/src/runtime/threads/worker.ts',
    'sandbox-thread': 'packages/processors/src/script/sandbox-thread.js',
    'sqlite-process': 'packages/processors/src/sql/sqlite/sqlite-process.js',
  },
  platform: 'node',
  preserveEntrySignatures: 'allow-extension',
  plugins: [builtInsOnDemand],
  transform: { target: 'node20' },
  // Bundled libraries load in half the time, in every thread. These are native, or not needed by a run.
  // They, and what is required by name at run time, are the root package's `dependencies`: see runtime-packages.ts.
  external: [
    '@duckdb/node-api',
    'libsql',
    'lmdb',
    'snappy',
    'mongodb-memory-server-core',
    'express',
    'ws',
    /quickjs/,
    ...SSH_EXTRAS,
  ],
  // Its CommonJS build finds its own files at run time, which a bundle cannot follow.
  resolve: { alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' } },
  // The MongoDB driver tries optional packages, such as Kerberos, that are there only if the user adds them.
  onLog: (level, log, report) => {
    if (log.code !== 'UNRESOLVED_IMPORT' || !log.id?.includes('node_modules')) report(level, log);
  },
  output: {
    dir: 'dist',
    format: 'esm',
    comments: { legal: true, annotation: false, jsdoc: false },
    codeSplitting: {
      groups: [
        // Only plug-ins, which get all of Zod, need its translations and the objects that list them.
        { name: 'all-of-zod', priority: 3, test: WHOLE_ZOD, includeDependenciesRecursively: false },
        chunkOf('thread', 2, ['apps/engine/src/runtime/stage/program.ts', 'packages/processors/src/index.ts']),
        chunkOf('run', 1, ['apps/engine/src/cli/run.ts']),
        { name: 'rest-of-zod', test: /node_modules.zod./, includeDependenciesRecursively: false },
      ],
    },
  },
} satisfies BuildOptions;

/** The editor is built into the same folder, so only the engine's chunks go. */
export function removeOldChunks(): void {
  for (const name of existsSync('dist') ? readdirSync('dist') : []) if (name.endsWith('.js')) rmSync(`dist/${name}`);
}
