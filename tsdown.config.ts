import { defineConfig } from 'tsdown';

export default defineConfig({
  entry: { millrace: 'apps/engine/src/cli/main.ts', worker: 'apps/engine/src/runtime/worker.ts' },
  platform: 'node',
  target: 'node20',
  fixedExtension: false,
  clean: ['dist/*.js'],
  logLevel: 'warn',
  // Its CommonJS build finds its own files at run time, which a bundle cannot follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  deps: {
    // Bundled libraries load in half the time, in every thread. These are native, or not needed by a run.
    neverBundle: ['lmdb', 'snappy', 'mongodb-memory-server-core', 'express', 'ws'],
    onlyBundle: false,
  },
});
