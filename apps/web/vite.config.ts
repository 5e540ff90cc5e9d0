import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import react from '@vitejs/plugin-react';
import { icons } from 'lucide-react';
import { defineConfig, type Plugin } from 'vite';

const PACKAGES = join(import.meta.dirname, '../../packages');

/** Bundles just the icons that processors and services name, so that a new processor needs no change here. */
function catalogueIcons(): Plugin {
  const id = 'virtual:catalogue-icons';
  return {
    name: 'catalogue-icons',
    resolveId: (source) => (source === id ? `\0${id}` : undefined),
    load(source) {
      if (source !== `\0${id}`) return;
      const code = ['sdk', 'processors']
        .map((name) => join(PACKAGES, name, 'src'))
        .flatMap((folder) =>
          readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
        )
        .filter((file) => file.endsWith('.ts'))
        .map((file) => readFileSync(file, 'utf8'))
        .join('\n');
      const entries = [...new Set(code.match(/(?<=\bicon: ')[a-z\d-]+/g))]
        .map((name) => [name, name.replace(/(?:^|-)(.)/g, (_, first: string) => first.toUpperCase())] as const)
        .filter(([, component]) => component in icons)
        .map(([name, component]) => `['${name}', lucide.${component}]`);
      return `import * as lucide from 'lucide-react'; export default new Map([${entries}]);`;
    },
  };
}

export default defineConfig({
  plugins: [react(), catalogueIcons()],
  build: {
    outDir: '../../dist/web',
    emptyOutDir: true,
    license: { fileName: 'licenses.md' },
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    rolldownOptions: {
      output: {
        codeSplitting: {
          groups: [
            { name: 'react', test: /node_modules\/(react|react-dom|scheduler)\// },
            // In one chunk, so that Zod is configured before any other chunk makes a schema.
            { name: 'zod', test: /node_modules\/zod\/|no-eval\.ts/ },
          ],
        },
      },
    },
    chunkSizeWarningLimit: 700,
    reportCompressedSize: false,
  },
});
