import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The installed package. This code runs from its `dist/` when built, and from deeper down in tests. */
export function millracePackage(folder = import.meta.dirname): { folder: string; version: string } {
  const manifest = join(folder, 'package.json');
  const { name, version } = existsSync(manifest)
    ? JSON.parse(readFileSync(manifest, 'utf8'))
    : { name: '', version: '' };
  if (name === 'millrace') return { folder, version };
  if (folder === dirname(folder)) throw new Error("Millrace's package.json is missing. Install it again.");
  return millracePackage(dirname(folder));
}
